find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP python)
set_target_properties(_native PROPERTIES UNITY_BUILD_MODE GROUP INSTALL_RPATH_USE_LINK_PATH ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/hfm)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(_native PRIVATE hfm::tasks)
# A private copy of OpenBLAS. Otherwise whichever BLAS NumPy or PyTorch has loaded would take our calls, and round them
# otherwise than the command does.
find_library(HFM_STATIC_OPENBLAS libopenblas.a HINTS ${HFM_PACKAGES_LIBRARY_DIRS} REQUIRED)
target_link_libraries(_native PRIVATE hfm::core ${HFM_STATIC_OPENBLAS} gfortran)
target_link_options(_native PRIVATE LINKER:--as-needed,--exclude-libs,ALL,-Bsymbolic)

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION hfm COMPONENT wheel)
  install(TARGETS hfm_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
else()
  # With PYTHONPATH=build/python, the package runs from the checkout.
  file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/hfm/*.*)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/hfm)
  foreach(module IN LISTS modules)
    get_filename_component(name ${module} NAME)
    file(CREATE_LINK ${module} ${PROJECT_BINARY_DIR}/python/hfm/${name} SYMBOLIC)
  endforeach()
endif()
