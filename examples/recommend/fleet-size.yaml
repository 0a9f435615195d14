# How many GPUs does this trace need at 40 times its pace, and what do they cost?
#
#   servecast recommend -c examples/recommend/fleet-size.yaml --output-dir fleet-size-run
engine:
  model: Qwen/Qwen3-32B
  hardware: {choices: [h100_sxm, h200_sxm]}
  backend: vllm
  mode: aggregated
  defaults: backend
  context_length: 8192
traffic:
  source: {paths: [../support-desk.jsonl]}
  load: {type: trace_timestamps, speedup: 40}
evaluation:
  slo: [p99_ttft<2s, p99_tpot<50ms]
  gpu_price: {h100_sxm: 2.5, h200_sxm: 3.5} # dollars an hour
