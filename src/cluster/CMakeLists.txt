servecast_folder(cluster USES engine routing scaling)
