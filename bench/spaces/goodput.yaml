# Goodput per GPU of a dense model: both modes, chunk sizes and the load.
engine:
  model: Qwen/Qwen3-32B
  hardware: h200_sxm
  backend: vllm
  context_length: 8192
  workers:
    aggregated: {scheduler: {max_sequences: 256}}
    prefill: {scheduler: {max_sequences: {choices: [1, 8]}}}
    decode: {scheduler: {max_sequences: 256}}
traffic:
  source: {type: synthetic, input_tokens: 4000, output_tokens: 500}
  load: {type: concurrency, concurrency: {choices: [16, 32, 64, 128, 256]}}
  stop: {requests: 1000}
evaluation: {sla: {ttft_ms: 2000, itl_ms: 30}}
optimization: {target: goodput_per_gpu, constraints: {max_candidate_gpus: 8}}
