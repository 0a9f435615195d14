servecast_folder(study USES base io config model timing workload engine cluster report
                 NEEDS boost nlohmann_json)
set_source_files_properties(search/results.cpp PROPERTIES
                            COMPILE_DEFINITIONS "SERVECAST_VERSION=\"${PROJECT_VERSION}\"")
