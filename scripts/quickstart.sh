#!/usr/bin/env bash
# Installs what is missing, builds build/bin/hfm, and runs the demo.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/dependencies.sh

get_dependencies "${build_packages[@]}"
build hfm_program
build/bin/hfm demo -o build/demo --force
