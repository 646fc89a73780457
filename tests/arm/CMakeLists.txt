# The tests of the kernels and of the features' digest, for scripts/test-arm.sh. This builds only the folders that they
# need, so that few Arm libraries have to be fetched. On an Arm machine, build the project itself instead.
cmake_minimum_required(VERSION 3.22)
project(hfm_arm_tests LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
set(src ${root}/src/hfm)
include(${root}/cmake/compile-options.cmake)

# Code that the tests never reach is dropped, and with it what it would need from other folders.
add_compile_options(-ffunction-sections -fopenmp)
add_link_options(LINKER:--gc-sections -fopenmp)
include_directories(${root}/src ${root}/tests)
add_compile_definitions(HFM_VERSION="0")

file(GLOB kernels ${src}/kernels/*.cpp ${src}/box_kernels/*.cpp)
file(GLOB others ${src}/base/*.cpp ${src}/parallel/*.cpp ${src}/mpi/*.cpp ${src}/arrays/array.cpp
     ${src}/files/resource_limits.cpp)
list(FILTER others EXCLUDE REGEX "/(world|toml_entries)\\.cpp$")
file(GLOB tests ${root}/tests/*kernels/*_test.cpp ${root}/tests/network/network_test.cpp
     ${root}/tests/network/graded_test.cpp ${root}/tests/support/main.cpp)
file(GLOB network ${src}/network/*.cpp)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS ${HFM_KERNEL_OPTIONS})
set_source_files_properties(${network} PROPERTIES UNITY_GROUP network)
set_source_files_properties(${others} PROPERTIES UNITY_GROUP others)
set_source_files_properties(${tests} PROPERTIES UNITY_GROUP tests)

add_library(test_objects OBJECT ${tests})
target_compile_options(test_objects PRIVATE -O1)
add_executable(arm_tests ${src}/arrays/array_layout.cpp ${kernels} ${network} ${others} without_opencv.cpp)
set_target_properties(arm_tests test_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_link_libraries(arm_tests test_objects gmock gtest hwy_contrib hwy fmt xxhash openblas boost_serialization)
