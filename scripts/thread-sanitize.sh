#!/usr/bin/env bash
# Builds the core in build/threads with ThreadSanitizer, and runs two calls in one process there. It takes Clang's
# OpenMP runtime, since ThreadSanitizer cannot see how GCC's orders its threads.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/dependencies.sh

get_dependencies "${build_packages[@]}" clang libomp-dev libclang-rt-dev
cmake -B build/threads -G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS="-fsanitize=thread -g1" --log-level=WARNING
cmake --build build/threads --parallel "$(nproc)" --target two_calls
TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1" build/threads/bin/two_calls
