find_package(GTest REQUIRED)

add_library(test_main OBJECT support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC hfm GTest::gmock)
target_compile_options(test_main PUBLIC -O1)

set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)

# One program for each folder. Suites named *Ranks run again at 2 and 3 ranks, and those named *Isa run again
# with each instruction set forced. A run that selects no test fails, and one that the processor cannot do is skipped.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main)
  set_target_properties(${folder}_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  set(suites "")
  foreach(source IN LISTS sources)
    file(STRINGS ${source} found REGEX "^TEST")
    string(APPEND suites "${found}")
  endforeach()
  if(HFM_MPI AND suites MATCHES "\\([A-Za-z]*Ranks,")
    foreach(ranks 2 3)
      add_test(NAME ${folder}.ranks${ranks} COMMAND ${MPIEXEC_EXECUTABLE} --oversubscribe -n ${ranks}
               $<TARGET_FILE:${folder}_tests> --gtest_filter=*Ranks.*)
      set_tests_properties(${folder}.ranks${ranks} PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 300)
    endforeach()
  endif()
  if(suites MATCHES "\\([A-Za-z]*Isa,")
    foreach(isa avx512 avx2 portable)
      add_test(NAME ${folder}.${isa} COMMAND ${folder}_tests --gtest_filter=*Isa.*)
      set_tests_properties(${folder}.${isa} PROPERTIES ENVIRONMENT HFM_ISA=${isa} SKIP_RETURN_CODE 77)
    endforeach()
  endif()
endforeach()

# For scripts/thread-sanitize.sh. The tests build it against an installed hfm.
add_executable(two_calls EXCLUDE_FROM_ALL outside/two_calls.cpp)
target_link_libraries(two_calls PRIVATE hfm::core)
