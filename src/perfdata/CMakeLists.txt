servecast_folder(perfdata USES io NEEDS zlib_ng)
