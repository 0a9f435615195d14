apiVersion: 1
providers:
  - name: servecast
    type: file
    options:
      path: $SERVECAST_DASHBOARDS
