# A project of someone else's, which uses an installed hfm.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

find_package(hfm 0.1 REQUIRED)
add_executable(outside outside.cpp)
target_link_libraries(outside PRIVATE hfm::hfm)
