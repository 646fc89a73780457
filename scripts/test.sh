#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Those on public data need HFM_DATA to name its folder.
set -euo pipefail
if [[ -n ${HFM_DATA:-} ]]; then HFM_DATA=$(realpath "$HFM_DATA"); fi
cd "$(dirname "$0")/.."
source scripts/dependencies.sh

get_dependencies "${build_packages[@]}" "${test_packages[@]}"
if ((EUID == 0)); then install_debian_packages "${optional_test_packages[@]}" || true; fi
get_test_python
cmake_options=(-DHFM_PYTHON_MODULE=ON "-DPython_EXECUTABLE=$HFM_PYTHON")
build all
run_tests build tests/commands tests/python
