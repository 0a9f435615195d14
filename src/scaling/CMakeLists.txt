servecast_folder(scaling USES config engine)
