include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Libraries outside the system's folders, such as conda's, must still be found after installing.
set_target_properties(hfm_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hfm_program COMPONENT program)
install(DIRECTORY jobs cluster DESTINATION ${CMAKE_INSTALL_DATADIR}/hfm COMPONENT program USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(CODE "
  execute_process(COMMAND \"$<TARGET_FILE:hfm_program>\" manual OUTPUT_FILE \"${PROJECT_BINARY_DIR}/hfm.1\"
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND \"$<TARGET_FILE:hfm_program>\" completion OUTPUT_FILE \"${PROJECT_BINARY_DIR}/hfm.bash\"
                  COMMAND_ERROR_IS_FATAL ANY)" COMPONENT program)
install(FILES ${PROJECT_BINARY_DIR}/hfm.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
install(FILES ${PROJECT_BINARY_DIR}/hfm.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME hfm COMPONENT program)

# For find_package(hfm).
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hfm)
install(TARGETS hfm hfm_core hfm_files hfm_mpi hfm_tasks EXPORT hfm_targets COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/hfm DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library
        FILES_MATCHING PATTERN *.h PATTERN cli EXCLUDE PATTERN presets EXCLUDE)
install(EXPORT hfm_targets NAMESPACE hfm:: FILE hfm-targets.cmake DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(hfm-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/hfm-config.cmake cmake/core-dependencies.cmake cmake/files-dependencies.cmake
              cmake/mpi-dependencies.cmake
              ${PROJECT_BINARY_DIR}/hfm-config-version.cmake DESTINATION ${package_folder} COMPONENT library)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hfm maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0-openmp, openmpi-bin")
include(CPack)
