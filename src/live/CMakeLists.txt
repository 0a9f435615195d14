servecast_folder(live USES study
                 NEEDS boost msgpack nlohmann_json openssl prometheus simdjson xxhash zeromq)

# `up` writes these for the Prometheus and Grafana that it starts.
set(entries "")
foreach(name prometheus.yml rules.yml grafana/dashboards/servecast.json
             grafana/provisioning/dashboards/servecast.yml
             grafana/provisioning/datasources/prometheus.yml)
  set(source "${PROJECT_SOURCE_DIR}/monitoring/${name}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" text)
  string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
endforeach()
configure_file(stack/monitoring_files.cpp.in monitoring_files.cpp @ONLY)
target_sources(servecast_live PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/monitoring_files.cpp")
