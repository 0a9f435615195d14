servecast_folder(live USES study
                 NEEDS boost msgpack nlohmann_json openssl prometheus simdjson xxhash zeromq)
