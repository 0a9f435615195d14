servecast_folder(kv USES workload NEEDS boost xxhash)
