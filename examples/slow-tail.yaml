# Why is p99 so far above the median? The answer names the cause, and simulates remedies.
#
#   servecast predict -c examples/slow-tail.yaml --explain --export-html --output-dir slow-tail-run
engine:
  model: Qwen/Qwen3-32B
  hardware: h100_sxm
  defaults: backend
  context_length: 8192
  workers:
    aggregated:
      parallelism: {replicas: 2, tensor: 1}

traffic:
  source: {input_tokens: 4000, output_tokens: 300}
  load: {type: poisson, requests_per_second: 0.8}
  stop: {requests: 400}
