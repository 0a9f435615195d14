set(shared command_line.cpp main.cpp options.cpp progress_bar.cpp signals.cpp
           suggestions.cpp terminal.cpp)
add_library(servecast_cli OBJECT ${shared})
servecast_unite(servecast_cli)
target_link_libraries(servecast_cli PUBLIC servecast_study deps::nlohmann_json
                      PRIVATE deps::cli11 deps::indicators)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(REMOVE_ITEM sources ${shared})
add_library(servecast_commands OBJECT ${sources})
servecast_unite(servecast_commands)
target_link_libraries(servecast_commands PRIVATE servecast_cli)
add_executable(servecast)
target_link_libraries(servecast PRIVATE servecast_commands servecast_cli)

file(GLOB live_sources CONFIGURE_DEPENDS live/*.cpp)
add_executable(servecast-live ${live_sources})
servecast_unite(servecast-live)
target_link_libraries(servecast-live PRIVATE servecast_cli servecast_live)

set_source_files_properties(command_line.cpp PROPERTIES
                            COMPILE_DEFINITIONS "SERVECAST_VERSION=\"${PROJECT_VERSION}\"")
