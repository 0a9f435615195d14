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
    # Python's client turns colons into underscores when it is asked for OpenMetrics.
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: (sglang|vllm)_(.+)
        target_label: __name__
        replacement: ${1}:${2}
