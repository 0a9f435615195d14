servecast_folder(perfdata USES io NEEDS zlib_ng)
set_source_files_properties(stores.cpp PROPERTIES
                            COMPILE_DEFINITIONS "SERVECAST_VERSION=\"${PROJECT_VERSION}\"")
