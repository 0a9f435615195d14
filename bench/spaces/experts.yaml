# The fewest GPUs for a mixture of experts under two percentile limits: modes, backends and splits.
engine:
  model: Qwen/Qwen3-30B-A3B
  hardware: h100_sxm
  context_length: 8192
  workers:
    aggregated: {scheduler: {max_sequences: 256, max_batched_tokens: {choices: [1024, 2048, 8192]}}}
    prefill: {scheduler: {max_sequences: 16, max_batched_tokens: 8192}}
    decode: {scheduler: {max_sequences: 256}}
traffic:
  source: {type: synthetic, input_tokens: 3000, output_tokens: 200}
  load: {type: poisson, requests_per_second: 30}
  stop: {requests: 600}
evaluation: {slo: [p99_ttft<600ms, p99_tpot<20ms]}
optimization: {target: min_gpus, constraints: {max_candidate_gpus: 10}}
