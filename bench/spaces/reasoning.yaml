# Goodput per GPU on long outputs: two GPUs, modes, backends and the load.
engine:
  model: Qwen/Qwen3-14B
  hardware: {choices: [h100_sxm, h200_sxm]}
  context_length: 8192
  workers:
    aggregated: {scheduler: {max_sequences: {choices: [64, 256]}, max_batched_tokens: {choices: [2048, 8192]}}}
    prefill: {scheduler: {max_sequences: 8, max_batched_tokens: 8192}}
    decode: {scheduler: {max_sequences: {choices: [64, 256]}}}
traffic:
  source: {type: synthetic, input_tokens: 1500, output_tokens: 1500}
  load: {type: concurrency, concurrency: {choices: [24, 48, 96, 192, 384]}}
  stop: {requests: 1200}
evaluation: {sla: {ttft_ms: 1000, itl_ms: 15}}
optimization: {target: goodput_per_gpu, constraints: {max_candidate_gpus: 7}}
