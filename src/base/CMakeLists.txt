servecast_folder(base)
target_link_libraries(servecast_base PUBLIC deps::fmt)
set_source_files_properties(fmt.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
