global:
  scrape_interval: 2s
  evaluation_interval: 2s

rule_files:
  - rules.yml

scrape_configs:
  # Prometheus notices a change to these files by itself.
  - job_name: servecast
    file_sd_configs:
      - files: [targets/*.json]
        refresh_interval: 10s
