# The cheapest fleet for a chat trace: three GPUs, two precisions of the cache and two routers.
engine:
  model: Qwen/Qwen3-32B
  hardware: {choices: [h100_sxm, h200_sxm, b200_sxm]}
  backend: vllm
  mode: aggregated
  kvcache_quant_mode: {choices: [bfloat16, fp8]}
  workers:
    aggregated: {scheduler: {max_sequences: 256, max_batched_tokens: {choices: [1024, 2048, 4096, 8192]}}}
router: {policy: {choices: [round_robin, cache_aware]}}
traffic:
  source: {type: trace, paths: [chat.jsonl], format: mooncake}
  load: {type: trace_timestamps, speedup: 2}
evaluation:
  slo: [p99_ttft<3s, p90_tpot<40ms]
  gpu_price: {h100_sxm: 2.5, h200_sxm: 3.5, b200_sxm: 6}
optimization: {target: min_cost, constraints: {max_candidate_gpus: 12}}
