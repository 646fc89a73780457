#!/usr/bin/env bash
# Installs what is missing, builds build/bin/hfm, and runs the demo.
# With --with-pretrained it also installs OpenVINO, which --network needs.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/dependencies.sh

case ${1:-} in
  "") get_dependencies "${build_packages[@]}" ;;
  --with-pretrained)
    get_dependencies "${build_packages[@]}" python3-pip
    install_pretrained
    ;;
  *)
    echo "usage: $0 [--with-pretrained]" >&2
    exit 2
    ;;
esac
build hfm_program
build/bin/hfm demo -o build/demo --force
