# How scenarios are drawn. A name stands for every key that ends in it; the longest name wins.

# The chance that any key of a section is given.
sections:
  speculation: 0.25
  params: 0.3
  tokenization: 0.25
  detokenization: 0.25
  state_cache: 0.15
  host_offload: 0.45
  hicache: 0.4
  g3_offload: 0.6
  frontend: 0.2
  host_profile: 0.25
  encoder: 0.6
  images: 0.15
  agentic_snapshot: 0.6
  agentic_profile: 0.5
  session_affinity: 0.3
  planner: 0.3

# The chance of a key, where it is not the scenario's own density. A required key is always given.
odds:
  backend: 0.95
  mode: 0.9
  engine.rules: 0.5
  context_length: 0.1
  enable_chunked_prefill: 0.2
  estimation_mode: 0.2
  calibration: 0.15
  nextn: 0.08
  kind: 1
  strict_provenance: 0.1
  replicas: 0.8
  prefill_context: 0.1
  kv_cache.block_size: 0.7
  prefix_caching: 0.15
  capacity.type: 0.8
  max_batched_tokens: 0.6
  kvcr: 0.5
  host_profile.path: 1
  stages: 1
  source.type: 0.95
  source.input_tokens: 1
  source.output_tokens: 1
  new_input_tokens_per_turn: 1
  output_tokens_per_turn: 1
  time_unit: 0.1
  load.type: 1
  max_virtual_time_seconds: 0.15
  agentic_profile.duration_seconds: 1
  router.policy: 0.9
  session_affinity.ttl_seconds: 1
  max_sessions: 0.15
  active_decode_blocks_threshold: 0.05
  active_prefill_tokens_threshold: 0.05
  active_prefill_tokens_threshold_frac: 0.05
  policy_classes: 0.2
  planner.policy: 1
  target: 0.9
  throughput_adjustment_interval_seconds: 0.95
  load_adjustment_interval_seconds: 1
  max_num_gpus: 0.95
  faults: 0.3
  # These belong to `recommend`.
  optimization: 0
  optimizer: 0

# What a key is drawn from. Without an entry: every choice, or numbers around its default.
# Requests take tens of milliseconds and have a few hundred tokens. files.cpp writes the files.
values:
  model:
    - Qwen/Qwen3-0.6B
    - Qwen/Qwen3-1.7B
    - Qwen/Qwen3-8B
    - Qwen/Qwen3-32B-FP8
    - meta-llama/Meta-Llama-3.1-8B
    - XiaomiMiMo/MiMo-7B-Base
    - Qwen/Qwen3-30B-A3B
    - Qwen/Qwen3-30B-A3B
    - openai/gpt-oss-20b
    - openai/gpt-oss-20b
    - google/gemma-4-26B-A4B
    - nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-NVFP4
    - Qwen/Qwen3.5-27B
    - deepseek-ai/DeepSeek-R1
    - deepseek-ai/DeepSeek-V3.2
    - deepseek-ai/DeepSeek-V4-Flash
    - zai-org/GLM-5.3-Flash
  hardware: [h200, b200, gb200, gb300, mi300x]
  mode: [aggregated, aggregated, aggregated, disaggregated, disaggregated, afd]
  encoder.mode: [analytical, native]
  session_affinity.mode: [hard, soft]
  engine.rules: [native, native, aisimulate]
  context_length: [256, 400, 4096]
  estimation_mode: [auto, fitted, op_level, op_level]
  fmha_quant_mode: [bfloat16, fp8]
  comm_quant_mode: [half, fp8]
  calibration: [slower.json, faster.json]
  bytes_per_token: [20000, 100000, auto]
  bandwidth_gb_per_second: [0.5, 5, 400]
  backend_version: [current, 0.23.0]
  attention_backend: [fa3, triton]
  moe_backend: [deepep_moe, megamoe, default]
  moe_kernel_source: [usual, rare]
  transfer_policy: [{mode: strict}, {mode: relaxed}]
  estimator_config: [{a: 1}, {b: 2}]
  systems_paths: [[default], [slow.store, default]]
  systems_path: [default, slow.store]

  nextn: [2, 3]
  nextn_accepted: [0.4, 1.5]
  num_speculative_tokens: [1, 2, 3, 6]
  depth: [2, 3]
  num_draft_tokens: [2, 3]
  acceptance_rates: [[0.8, 0.6, 0.3], [1, 1, 1], [0.3, 0, 0]]
  expected_accepted_tokens: [0.3, 1]
  draft_model_path: [Qwen/Qwen3-0.6B, Qwen/Qwen3-1.7B]

  workers: [1, 2, 4]
  per_input_token_us: [2, 50]
  per_output_us: [20, 2000]
  n_a_nodes: [1, 2]
  n_f_nodes: [1, 2]
  tp_a: [2, 4]
  a_batch_size: [1, 4, 64]
  f_moe_ep_size: [1, 2, 4]
  num_microbatches: [1, 2, 3, 4]

  replicas: [1, 2, 2, 3, 4]
  tensor: [1, 2, 4]
  attention_data: [1, 2, 4]
  moe_tensor: [1, 2]
  moe_expert: [1, 2, 4]
  pipeline: [1, 2, 3]
  prefill_context: [1, 2]
  decode_context: [1, 2]
  timing.type: [default, fixed, polynomial]
  prefill_ms: [5, 10, 40]
  decode_ms: [1, 5, 10]
  startup_seconds: [0.05, 0.4]

  block_size: [1, 4, 16, 16, 64]
  source.block_size: [32, 64]
  capacity.type: [default, fixed, fixed, fixed]
  memory_fraction: [0.7, 0.8, 0.95]
  cuda_graph_reserved_bytes: [0, 2000000000]
  # Counts of blocks are in tokens here: see agree_on_capacity.
  blocks: [500, 800, 1500, 5000]
  num_host_blocks: [300, 1000, 4000]
  num_g3_blocks: [1000, 20000]
  bytes: [60000000, 150000000]
  host_offload.size: [200MB, 2GiB]
  hicache.size: [200MB, 2GiB]
  g3_offload.size: [400MB, 1TB]
  bytes_per_request: [500000, 3000000]
  prefix_match_unit: [1, 4]

  max_batched_tokens: [64, 200, 512, 2048]
  max_sequences: [1, 2, 4, 16]
  long_prefill_token_threshold: [0, 30, 100]
  watermark: [0, 0.05, 0.3]
  prefill_schedule_interval: [1, 2, 5]
  prefill_decode_interval: [0, 1, 4]
  max_prefill_tokens: [50, 300, 16384]
  batch_wait_timeout_iters: [0, 2, 10]
  batch_wait_max_tokens_ratio: [0.1, 0.5, 1]
  balance_timeout_iters: [1, 4, 50]
  balance_batching_wait_iters: [0, 2, 10]
  scheduler_select_time_ms: [0.2, 3]

  stages:
    - [{service_ms: 3}]
    - [{workers: 2, service_ms: 8, concurrency_scale: [1, 1.5]}, {service_ms: 1}]
  measured_for:
    - {model: Qwen/Qwen3-VL-2B-Instruct, frontend: python, feature_transport: shm, height: 64, width: 64}
    - {model: Qwen/Qwen3-VL-2B-Instruct, frontend: python, feature_transport: shm, height: 99, width: 64}
  host_profile.path: [host-profile.json, slow-host-profile.json]
  cache_mib: [0, 0.1, 100]
  encoder.batch_size: [1, 2, 8]
  height: [64, 200]
  width: [64, 300]
  count: [1, 2]
  identity: [unique, {pool: 2}, {pool: 9}]
  min_pixels: [4096, 20000]
  max_pixels: [30000, 200000]

  source.type: [synthetic, synthetic-session, trace, trace]
  input_tokens: [40, 130, 256]
  output_tokens: [1, 2, 9, 30]
  cached_prefix_tokens: [16, 40]
  new_input_tokens_per_turn: [20, 64, 100]
  output_tokens_per_turn: [4, 12, 30]
  turns: [1, 2, 3, 4]
  shared_prefix_ratio: [0.3, 0.9]
  prefix_groups: [1, 3]
  inter_turn_delay_ms: [5, 100, 1200]
  input_distribution.stddev: [10, 80]
  input_distribution.min: [1, 20]
  input_distribution.max: [260, 500]
  output_distribution.stddev: [2, 12]
  output_distribution.min: [1, 4]
  output_distribution.max: [30, 60]
  paths:
    - mooncake.1.jsonl
    - mooncake.2.jsonl
    - mooncake.3.jsonl
    - mooncake.1.jsonl
    - mooncake.2.jsonl
    - mooncake.3.torn.jsonl
    - agentic_mooncake.1.jsonl
    - agentic_mooncake.2.jsonl
    - agentic_mooncake.3.jsonl
    - weka.1.jsonl
    - weka.2.jsonl
    - dynamo.1.jsonl
    - dynamo.3.jsonl
    - vidur.2.csv
    - applied_compute_agentic.3.jsonl
  time_unit: [ms, us]
  concurrency: [1, 3, 8, 16]
  requests_per_second: [10, 40, 150]
  sessions_per_second: [5, 15, 50]
  cv: [0.3, 3]
  at_seconds: [0, 0.05, 0.15, 0.4]
  factor: [0, 0.3, 3]
  speedup: [0.5, 1, 4]
  requests: [6, 16, 30]
  requests_per_load_unit: [0.2, 0.4]
  sessions: [4, 8, 12]
  sessions_per_load_unit: [0.3, 0.5]
  max_virtual_time_seconds: [0.15, 0.6, 3]
  name: [chat, batch, bulk]
  priority: [-1, 0, 3]
  ttft_ms: [20, 60, 400]
  itl_ms: [4, 10, 40]
  e2e_ms: [80, 300, 2000]

  agentic_lanes: [1, 2, 3]
  initial_selections:
    - [{source_play_id: p0, t_star_ms: 45}, {source_play_id: p1, t_star_ms: 90}]
    - [{source_play_id: p2, t_star_ms: 130}, {source_play_id: p0, t_star_ms: 30}]
  corpus_cursor: [2, 3]
  agentic_profile.duration_seconds: [0.2, 0.7]
  response_grace_seconds: [0.01, 0.1, 30]
  tree_idle_cap_seconds: [0.02, 0.2]
  global_idle_cap_seconds: [0.01, 0.1]

  router.policy:
    [round_robin, random, power_of_two, least_loaded, cache_aware, kv_router, kv_router, thompson_nat, thompson_nat, thompson]
  hints: [trace, none, oracle, hints.json]
  balance_abs_threshold: [0, 2, 64]
  kv_event_lag_ms: [2, 200]
  predicted_ttl_seconds: [0.01, 5]
  approximate_ttl_seconds: [0.02, 120]
  session_affinity.ttl_seconds: [1, 100]
  max_sessions: [3, 100]
  active_decode_blocks_threshold: [0.3, 0.8]
  active_prefill_tokens_threshold: [100, 600]
  active_prefill_tokens_threshold_frac: [0.5, 4]
  prefill_busy_threshold_frac: [0, 0.3, 2]
  decode_busy_threshold_frac: [0.05, 0.4, 0.9]
  slo_ttft_ms: [15, 80, 1000]
  request_queue_limit_per_worker: [1, 4, 100]
  raw_isl_token_queue_limit_per_worker: [300, 2000, 100000]
  cached_token_queue_limit_per_worker: [30, 500, 100000]
  quantum: [20, 200, 2000]
  default_policy_class: [chat, batch, bulk]
  min_workers: [1, 2]
  exploration.temperature.min: [0.01, 0.15, 0.4]
  exploration.temperature.max: [0.4, 2, 20]
  feedback.timeout_seconds: [0.01, 0.1, 120]
  sweep_interval_seconds: [0.01, 5]
  trace_dir: [traces, other-traces]
  max_retries: [0, 1, 3]

  planner.policy: [disabled, enabled, enabled, enabled, enabled, enabled]
  planner.target: [throughput, latency, load, sla, sla, sla]
  throughput_adjustment_interval_seconds: [0.16, 0.3]
  load_adjustment_interval_seconds: [0.1, 0.15]
  max_throughput_scaling_replicas: [1, 2, 8]
  max_num_fpm_samples: [8, 64]
  fpm_sample_bucket_size: [1, 4, 16]
  load_scaling_down_sensitivity: [10, 50, 100]
  load_min_observations: [1, 3, 8]
  prophet_window_size: [2, 4, 50]
  kalman_min_points: [1, 2, 5]
  max_num_gpus: [128, 192]
  prefill_min_workers: [1, 2]
  decode_min_workers: [1, 2]
  worker: [0, 1, 2]
  slowdown: [1.5, 6]
  faults.duration_seconds: [0.05, 0.5]
  down_seconds: [0, 0.05, 0.5]

  slo: [[p99_ttft<100ms], [mean_tpot<8ms, p90_e2e<1s]]
  gpu_price: [2.5, {h200: 3, default: 5}]
  cpu_limit: [1, 2]
  memory_limit_gb: [100, auto]
  reserve_memory_gb: [0, 0.1]
  reserve_memory_fraction: [0, 0.01]
  available_memory_fraction: [0.9, 1]
