apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $SERVECAST_PROMETHEUS_URL
    isDefault: true
    jsonData:
      timeInterval: 2s
