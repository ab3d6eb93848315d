find_package(CLI11 2 CONFIG REQUIRED)
find_package(fmt 8 CONFIG REQUIRED)
find_package(nlohmann_json 3 CONFIG REQUIRED)

add_executable(tilework_cli)
tilework_settings(tilework_cli)
tilework_sources(tilework_cli SOURCES clean_report.cpp codec_commands.cpp devices_command.cpp
                                      histogram_command.cpp launcher.cpp main.cpp radio_commands.cpp
                                      radio_options.cpp terminal.cpp text.cpp tortuosity_command.cpp
                                      wsclean_command.cpp wsclean_options.cpp)
target_link_libraries(tilework_cli PRIVATE tilework::jobs CLI11::CLI11 fmt::fmt
                                           nlohmann_json::nlohmann_json)
# The command only parses and prints, and CLI11, fmt and nlohmann-json are slow to compile above
# -O1.
target_compile_options(tilework_cli PRIVATE $<$<CONFIG:Release>:-O1>)
if(TILEWORK_HAS_MPI)
  target_link_libraries(tilework_cli PRIVATE tilework::mpi)
  target_compile_definitions(tilework_cli PRIVATE TILEWORK_MPI)
endif()
# The installed command keeps the build's paths to libraries in its RPATH.
set_target_properties(tilework_cli PROPERTIES OUTPUT_NAME tilework INSTALL_RPATH_USE_LINK_PATH ON)
add_custom_command(TARGET tilework_cli POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy
                   ${CMAKE_CURRENT_SOURCE_DIR}/tilework-wsclean $<TARGET_FILE_DIR:tilework_cli>)
if(TILEWORK_INSTALL)
  install(TARGETS tilework_cli)
  install(PROGRAMS tilework-wsclean TYPE BIN)
endif()
