servecast_folder(routing USES config kv NEEDS boost)
