servecast_folder(timing USES model perfdata)
target_include_directories(servecast_timing PUBLIC "${PROJECT_SOURCE_DIR}/data")
