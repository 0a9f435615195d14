# The lowest mean TTFT on a chat trace, by the router's settings and the layout of four GPUs.
engine:
  model: Qwen/Qwen3-8B
  hardware: h100_sxm
  backend: vllm
  mode: aggregated
  workers:
    aggregated: {scheduler: {max_sequences: 256, max_batched_tokens: {choices: [2048, 8192]}}}
router: {policy: kv_router}
traffic:
  source: {type: trace, paths: [chat.jsonl], format: mooncake}
  load: {type: trace_timestamps, speedup: 4}
optimization: {target: ttft, constraints: {min_candidate_gpus: 3, max_candidate_gpus: 4}}
