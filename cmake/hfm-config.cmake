# Defines hfm::hfm.
if(NOT TARGET hfm::hfm)
  enable_language(C)
  include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/codecs.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/hfm-targets.cmake)
  target_link_libraries(hfm::hfm INTERFACE hfm_dependencies hfm_codecs)
endif()
