# The Pareto front of a large dense model: both modes, and the load.
engine:
  model: meta-llama/Meta-Llama-3.1-70B
  hardware: b200_sxm
  backend: sglang
  context_length: 4096
  workers:
    aggregated: {scheduler: {max_sequences: 256}}
    prefill: {scheduler: {max_sequences: 16}}
    decode: {scheduler: {max_sequences: 256}}
traffic:
  source: {type: synthetic, input_tokens: 1000, output_tokens: 300}
  load: {type: concurrency, concurrency: {choices: [4, 8, 16, 32, 64, 128, 256]}}
  stop: {requests: 1000}
optimization: {target: pareto, constraints: {max_candidate_gpus: 12}}
