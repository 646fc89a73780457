# Defines hfm::core, hfm::files, hfm::mpi, hfm::tasks, and hfm::hfm for all of them.
# With `COMPONENTS core` it looks for no library but the core's.
enable_language(C)
include(${CMAKE_CURRENT_LIST_DIR}/hfm-targets.cmake)
set(hfm_parts core files mpi)
if(hfm_FIND_COMPONENTS STREQUAL "core")
  set(hfm_parts core)
endif()
foreach(hfm_part IN LISTS hfm_parts)
  if(NOT TARGET hfm_${hfm_part}_dependencies)
    include(${CMAKE_CURRENT_LIST_DIR}/${hfm_part}-dependencies.cmake)
    target_link_libraries(hfm::${hfm_part} INTERFACE hfm_${hfm_part}_dependencies)
  endif()
endforeach()
