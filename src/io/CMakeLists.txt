servecast_folder(io USES base NEEDS boost simdjson zlib_ng)
