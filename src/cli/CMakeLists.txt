file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(servecast ${sources})
servecast_unite(servecast)
target_link_libraries(servecast PRIVATE servecast_study deps::cli11 deps::indicators
                      deps::nlohmann_json)
set_source_files_properties(command_line.cpp PROPERTIES
                            COMPILE_DEFINITIONS "SERVECAST_VERSION=\"${PROJECT_VERSION}\"")
