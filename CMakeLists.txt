cmake_minimum_required(VERSION 3.22)
project(hfm VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Learns to recognise and find objects from a few examples, on CPUs")

option(HFM_TESTS "Build the tests" ON)
option(HFM_WERROR "Treat warnings as errors" OFF)
option(HFM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(HFM_PYTHON_MODULE "Build the Python package's module" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Fused multiply-adds would make float results depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
                    $<$<BOOL:${HFM_WERROR}>:-Werror> $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
# GCC takes a source file inside a unity build for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(HFM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

# The libraries also go into the Python module, and perhaps into other shared objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

# The kernels' portable instruction set is 128 bits wide.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(HFM_KERNEL_OPTIONS -mssse3)
endif()

include(cmake/core-dependencies.cmake)
include(cmake/files-dependencies.cmake)
include(cmake/mpi-dependencies.cmake)
add_subdirectory(src)
if(HFM_PYTHON_MODULE)
  add_subdirectory(src/hfm/python)
endif()
include(cmake/install.cmake)
if(HFM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_executable(forward_benchmark EXCLUDE_FROM_ALL scripts/benchmarks/forward.cpp)
add_executable(kernel_benchmark EXCLUDE_FROM_ALL scripts/benchmarks/kernels.cpp)
target_link_libraries(forward_benchmark PRIVATE hfm)
target_link_libraries(kernel_benchmark PRIVATE hfm)
target_include_directories(kernel_benchmark PRIVATE scripts)
target_compile_options(kernel_benchmark PRIVATE ${HFM_KERNEL_OPTIONS})
set_target_properties(kernel_benchmark PROPERTIES UNITY_BUILD OFF)
pkg_check_modules(LIBZIP QUIET IMPORTED_TARGET libzip)
if(LIBZIP_FOUND)
  add_executable(plumbing_benchmark EXCLUDE_FROM_ALL scripts/benchmarks/plumbing.cpp)
  target_link_libraries(plumbing_benchmark PRIVATE hfm PkgConfig::LIBZIP)
endif()
