#!/usr/bin/env bash
# Cross-compiles the kernels for 64-bit Arm, and runs their tests under qemu, on processors with and without dot products.
# It needs Debian. The Arm libraries are unpacked in build/arm, and not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/dependencies.sh

install_debian_packages g++-aarch64-linux-gnu qemu-user
folder=$PWD/build/arm
sysroot=$folder/sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu

if [[ ! -d $sysroot ]]; then
  mkdir -p "$folder"/{lists/partial,packages}
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$folder/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$folder" -o Acquire::Languages=none)
  "${apt[@]}" update
  (cd "$folder/packages" && "${apt[@]}" download libhwy{1,-dev} libfmt{9,-dev} libxxhash{0,-dev} libg{test,mock}-dev \
    libopenblas{0-openmp,-openmp-dev} libgfortran5 libboost-serialization1.74{.0,-dev})
  for package in "$folder"/packages/*.deb; do dpkg-deb --extract "$package" "$sysroot.new"; done
  mv "$sysroot.new" "$sysroot"
fi

cmake -S tests/arm -B "$folder/tests" -G Ninja --log-level=WARNING -DHFM_WERROR=ON -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_CXX_FLAGS="-isystem $sysroot/usr/include/aarch64-linux-gnu/openblas-openmp" \
  -DCMAKE_EXE_LINKER_FLAGS="-L$libraries -L$libraries/openblas-openmp -Wl,-rpath-link,$libraries"
cmake --build "$folder/tests" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# The tests make sure that the processor gets the instruction set that is named.
run_on() {
  EXPECTED_ISA=$2 qemu-aarch64 -cpu "$1" -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries:$libraries/openblas-openmp" \
    "$folder/tests/arm_tests" --gtest_brief=1 --gtest_filter='*Isa.*'
}
run_on neoverse-n1 dotprod &
run_on cortex-a72 portable
wait $!
