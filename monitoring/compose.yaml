# GRAFANA_ADMIN_PASSWORD=... docker compose -f monitoring/compose.yaml up -d
#
# Both share the host's network, so that they reach servers on its loopback, and listen only there.
name: servecast-monitoring

services:
  prometheus:
    image: prom/prometheus:v2.48.1
    network_mode: host
    command:
      - --config.file=/etc/servecast/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=7d
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - .:/etc/servecast:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    network_mode: host
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SERVER_HTTP_PORT: "3000"
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?choose a password for Grafana's admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PATHS_PROVISIONING: /etc/servecast/provisioning
      SERVECAST_DASHBOARDS: /etc/servecast/dashboards
      SERVECAST_PROMETHEUS_URL: http://127.0.0.1:9090
    volumes:
      - ./grafana:/etc/servecast:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  prometheus:
  grafana:
