# The most tokens that meet the SLA, per GPU, within eight H100s.
#
#   servecast recommend -c examples/recommend/goodput.yaml --output-dir found
#
# Layouts and scheduler limits are searched because they are left out.
engine:
  model: Qwen/Qwen3-8B
  hardware: h100_sxm
  backend: vllm
  context_length: 4096
  kvcache_quant_mode: {choices: [bfloat16, fp8]}
  mode: {choices: [aggregated, disaggregated]}
traffic:
  source: {type: synthetic, input_tokens: 2000, output_tokens: 200}
  load: {type: concurrency, concurrency: {range: {min: 16, max: 128, step: 16}}}
  stop: {requests: 500}
evaluation:
  sla: {ttft_ms: 1000, itl_ms: 20}
optimization:
  target: goodput_per_gpu
  constraints: {max_candidate_gpus: 8}
optimizer: {max_trials: 32}
