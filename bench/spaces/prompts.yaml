# The cheapest fleet for long prompts and short outputs: two GPUs, modes and backends.
engine:
  model: Qwen/Qwen3-8B
  hardware: {choices: [h100_sxm, b200_sxm]}
  context_length: 16384
  workers:
    aggregated: {scheduler: {max_sequences: 256, max_batched_tokens: {choices: [1024, 4096, 16384]}}}
    prefill: {scheduler: {max_sequences: {choices: [1, 8]}, max_batched_tokens: 16384}}
    decode: {scheduler: {max_sequences: 256}}
traffic:
  source: {type: synthetic, input_tokens: 9000, output_tokens: 120}
  load: {type: poisson, requests_per_second: 18}
  stop: {requests: 1000}
evaluation:
  slo: [p90_ttft<1500ms, p99_tpot<25ms]
  gpu_price: {h100_sxm: 2.5, b200_sxm: 5.5}
optimization: {target: min_cost, constraints: {max_candidate_gpus: 12}}
