find_package(GTest REQUIRED)

add_library(test_main OBJECT support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC hfm GTest::gmock)
target_compile_options(test_main PUBLIC -O1)

set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_WAIT_POLICY=passive)

# One program for each folder. Suites named *Ranks run again at 2 and 3 ranks, and those named *Isa run again
# with each instruction set forced.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main)
  set_target_properties(${folder}_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
  foreach(ranks 2 3)
    add_test(NAME ${folder}.ranks${ranks} COMMAND ${MPIEXEC_EXECUTABLE} --oversubscribe -n ${ranks}
             $<TARGET_FILE:${folder}_tests> --gtest_filter=*Ranks.*)
    set_tests_properties(${folder}.ranks${ranks} PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 300)
  endforeach()
  foreach(isa avx512 avx2 portable)
    add_test(NAME ${folder}.${isa} COMMAND ${folder}_tests --gtest_filter=*Isa.*)
    set_tests_properties(${folder}.${isa} PROPERTIES ENVIRONMENT HFM_ISA=${isa})
  endforeach()
endforeach()
