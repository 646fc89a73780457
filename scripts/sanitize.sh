#!/usr/bin/env bash
# Builds in build/sanitize with AddressSanitizer and UBSan, and runs every test there. Run scripts/test.sh once first.
set -euo pipefail
if [[ -n ${HFM_DATA:-} ]]; then HFM_DATA=$(realpath "$HFM_DATA"); fi
cd "$(dirname "$0")/.."
source scripts/dependencies.sh

get_dependencies "${build_packages[@]}" "${test_packages[@]}"
get_test_python
cmake -B build/sanitize -G Ninja -DCMAKE_UNITY_BUILD=ON -DHFM_SANITIZE=ON --log-level=WARNING
cmake --build build/sanitize --parallel "$(nproc)"
export ASAN_OPTIONS=detect_leaks=0 # OpenMPI frees little of what it allocates.
run_tests build/sanitize tests/commands
