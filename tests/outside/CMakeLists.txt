# A project of someone else's, which uses an installed hfm.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

find_package(hfm 0.2 REQUIRED COMPONENTS core)
add_executable(two_calls two_calls.cpp)
target_link_libraries(two_calls PRIVATE hfm::core)

find_package(hfm 0.2 REQUIRED)
add_executable(from_files from_files.cpp)
target_link_libraries(from_files PRIVATE hfm::hfm)
