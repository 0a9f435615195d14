# The lowest p99 end-to-end time at a fixed rate: modes, backends and scheduler limits.
engine:
  model: Qwen/Qwen3-14B
  hardware: h100_sxm
  context_length: 8192
  workers:
    aggregated: {scheduler: {max_batched_tokens: {choices: [512, 2048, 8192]}}}
    prefill: {scheduler: {max_sequences: {choices: [1, 4, 16]}}}
    decode: {scheduler: {max_sequences: 256}}
traffic:
  source: {type: synthetic, input_tokens: 2000, output_tokens: 150}
  load: {type: poisson, requests_per_second: 40}
  stop: {requests: 800}
optimization: {target: request_latency.p99, constraints: {max_candidate_gpus: 8}}
