servecast_folder(study USES base io config model timing workload engine cluster report
                 NEEDS boost nlohmann_json)
set_source_files_properties(search/results.cpp PROPERTIES
                            COMPILE_DEFINITIONS "SERVECAST_VERSION=\"${PROJECT_VERSION}\"")

# Whole scenarios, drawn from the schema.
servecast_tests(combine servecast_study deps::simdjson)
if(SERVECAST_TESTS)
  target_compile_definitions(test_combine PRIVATE "SERVECAST_TESTS_DIR=\"${PROJECT_SOURCE_DIR}/tests\"")
endif()
