# The GPUs and the traffic of prefill-decode.yaml, with every worker doing both phases.
#
#   servecast compare examples/aggregated.yaml examples/prefill-decode.yaml
engine:
  model: Qwen/Qwen3-32B
  hardware: h200_sxm
  defaults: backend
  workers:
    aggregated:
      parallelism: {replicas: 2, tensor: 4}

traffic:
  source: {input_tokens: 4000, output_tokens: 400}
  load: {type: poisson, requests_per_second: 5}
  stop: {requests: 1000}
