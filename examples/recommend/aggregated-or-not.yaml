# Do long prompts call for prefill workers of their own? With no engine.mode, both are searched.
#
#   servecast recommend -c examples/recommend/aggregated-or-not.yaml --output-dir modes-run
engine:
  model: Qwen/Qwen3-32B
  hardware: h200_sxm
  backend: vllm
  defaults: backend
  context_length: 8192
traffic:
  source: {input_tokens: 4000, output_tokens: 400}
  load: {type: poisson, requests_per_second: 10}
  stop: {requests: 1000}
evaluation:
  slo: [p99_ttft<2s, p99_tpot<20ms]
