servecast: [--help, --version, -h]
servecast calibrate: [--backend, --calibration, --concurrency, --config, --context-length,
  --dp, --ep, --export-html, --format, --gpu-price, --hardware, --help, --host-cache, --isl,
  --model, --osl, --output, --output-dir, --overwrite, --pp, --rate, --replicas, --requests,
  --router, --server-command, --set, --skip-bad-rows, --slo, --threads, --time-unit, --tp,
  --trace, -c, -h, -o]
servecast capacity: [--backend, --calibration, --concurrency, --config, --context-length,
  --dp, --ep, --export-html, --format, --gpu-price, --hardware, --help, --host-cache, --isl,
  --model, --osl, --output-dir, --overwrite, --pp, --rate, --ray, --replicas, --requests,
  --router, --server-command, --set, --skip-bad-rows, --slo, --threads, --time-unit, --tp,
  --trace, -c, -h]
servecast collect: [--backend, --calibration, --concurrency, --config, --context-length, --device,
  --dp, --dry-run, --dtypes, --ep, --gpu-price, --hardware, --help, --host-cache, --isl, --max-tokens,
  --model, --ops, --osl, --output-dir, --pp, --rate, --replicas, --requests, --retry-failed,
  --router, --server-command, --set, --skip-bad-rows, --slo, --time-unit, --timeout, --tp,
  --trace, -c, -h]
servecast compare: [--backend, --calibration, --concurrency, --config, --context-length, --dp,
  --ep, --export-html, --format, --gpu-price, --hardware, --help, --host-cache, --isl, --model,
  --osl, --output-dir, --overwrite, --pp, --rate, --ray, --replicas, --requests, --router,
  --server-command, --set, --skip-bad-rows, --slo, --threads, --time-unit, --tp, --trace,
  --vary, -c, -h]
servecast completion: [--help, -h]
servecast data: [--help, -h]
servecast data audit: [--format, --help, --manifest, --write, -h]
servecast data diff: [--backend, --calibration, --concurrency, --config, --context-length,
  --dp, --ep, --format, --gpu-price, --hardware, --help, --host-cache, --isl, --model, --osl,
  --pp, --rate, --replicas, --requests, --router, --server-command, --set, --skip-bad-rows,
  --slo, --time-unit, --tp, --trace, -c, -h]
servecast data import: [--help, --output, -h]
servecast data list: [--help, -h]
servecast data show: [--help, -h]
servecast data sources: [--backend, --backend-version, --format, --hardware, --help, --no-reuse,
  --rows, --strict, --systems-path, --table, -h]
servecast deploy: [--backend, --calibration, --concurrency, --config, --context-length, --dp,
  --ep, --gpu-price, --hardware, --help, --host-cache, --isl, --model, --osl, --pp, --rate,
  --replicas, --requests, --router, --server-command, --set, --skip-bad-rows, --slo, --target,
  --time-unit, --tp, --trace, -c, -h]
servecast down: [--clear-metrics, --help, --keep-monitoring, --state-dir, --timeout, -h]
servecast metrics: [--csv, --end, --format, --help, --label, --overwrite, --settle, --start,
  --step, -h]
servecast observe: [--api-key, --duration, --format, --help, --metrics, --model, --output,
  --overwrite, --test-live, --verbose, --window, -d, -h, -m, -o, -v, -w]
servecast predict: [--backend, --calibration, --capture-kv-events, --capture-per-request,
  --capture-telemetry, --concurrency, --config, --context-length, --detail, --detail-top-n,
  --diagnostics, --diagnostics-top-n, --dp, --ep, --explain, --export-html, --export-trace,
  --format, --gpu-price, --hardware, --help, --host-cache, --isl, --model, --online, --osl,
  --output-dir, --overwrite, --pp, --rate, --replicas, --requests, --router, --server-command,
  --set, --skip-bad-rows, --slo, --stack, --telemetry-sample-interval-ms, --time-unit, --tp,
  --trace, -c, -h]
servecast profile: [--format, --help, --hints-out, --kv-block-size, --model, --set, --skip-bad-rows,
  --time-unit, -h]
servecast recommend: [--backend, --calibration, --concurrency, --config, --context-length,
  --dp, --ep, --export-html, --format, --gpu-price, --hardware, --help, --host-cache, --isl,
  --max-gpus, --model, --osl, --output-dir, --overwrite, --pp, --rate, --ray, --replicas,
  --requests, --router, --server-command, --set, --skip-bad-rows, --slo, --stack, --target,
  --threads, --time-unit, --tp, --trace, -c, -h]
servecast report: [--help, --output-dir, --overwrite, -h]
servecast route: [--api-key, --client-timeout, --config, --drain-timeout, --health-interval,
  --help, --host, --kv-block-size, --kv-blocks, --kv-events, --max-batched-tokens, --max-body-mib,
  --max-requests, --port, --record, --retries, --router, --set, --worker-api-key, --worker-timeout,
  --workers-file, -c, -h]
servecast schema: [--format, --help, -h]
servecast serve: [--api-key, --backend, --calibration, --client-timeout, --concurrency, --config,
  --context-length, --dp, --drain-timeout, --ep, --gpu-price, --hardware, --help, --host,
  --host-cache, --isl, --kv-events, --kv-events-connect, --kv-events-topic, --max-body-mib,
  --model, --osl, --port, --pp, --rate, --replicas, --requests, --router, --served-model-name,
  --server-command, --set, --skip-bad-rows, --slo, --speedup, --time-unit, --tp, --trace,
  -c, -h]
servecast status: [--format, --help, --state-dir, -h]
servecast up: [--api-key, --backend, --calibration, --client-timeout, --concurrency, --config,
  --context-length, --dp, --drain-timeout, --ep, --gpu-price, --gpus, --grafana-port, --hardware,
  --help, --host, --host-cache, --isl, --kv-block-size, --kv-event-port, --max-body-mib, --model,
  --no-kv-events, --no-monitoring, --osl, --port, --pp, --prometheus-port, --rate, --ready-timeout,
  --record, --replicas, --requests, --router, --served-model-name, --server-command, --set,
  --skip-bad-rows, --slo, --speedup, --state-dir, --time-unit, --tp, --trace, --worker-command,
  --worker-port, -c, -h]
