include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tilework)
configure_package_config_file(cmake/tilework-config.cmake.in tilework-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(tilework-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(DIRECTORY include/tilework TYPE INCLUDE)
install(EXPORT tilework NAMESPACE tilework:: FILE tilework-targets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/tilework-config.cmake
              ${PROJECT_BINARY_DIR}/tilework-config-version.cmake cmake/dependencies.cmake
        DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
