#!/usr/bin/env bash
# Runs the linters on all code, and the type checker on the package and the scripts. .ci/run installs them.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.h' '*.cpp' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' '*.sbatch' .ci/run | xargs -0 shellcheck --external-sources
ruff check --quiet
ruff format --quiet --diff
mypy --strict --ignore-missing-imports --allow-subclassing-any scripts src/python
scripts/check_includes.py
# Fuzzing takes too long to run here, but its files must not have moved.
source tests/fuzz/targets.sh
for target in "${all_targets[@]}"; do sources_of "$target"; done | xargs ls >/dev/null

# Clang reads each folder as one unit, so that it parses the libraries' headers once for each.
cmake -B build/lint -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_UNITY_BUILD=ON -DHFM_PYTHON_MODULE=ON \
  -DPython_EXECUTABLE="$(command -v python3)" --log-level=WARNING >/dev/null
run-clang-tidy -p build/lint -quiet -j "$(nproc)" '^(?!.*/nanobind/src/)' >build/lint/log 2>&1 ||
  { grep -A3 -E 'error:|warning:' build/lint/log; exit 1; }
