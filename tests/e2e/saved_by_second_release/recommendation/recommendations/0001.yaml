engine:
  model: Qwen/Qwen3-8B
  hardware: h200_sxm
  backend: vllm
  mode: aggregated
  rules: native
  defaults: backend
  context_length: max
  enable_chunked_prefill: true
  estimation_mode: fitted
  nextn: 0
  tokenization:
    base_ms: 0.0
    per_input_token_us: 0.0
  detokenization:
    base_ms: 0.0
    per_output_us: 0.0
  workers:
    aggregated:
      parallelism:
        replicas: 1
        tensor: 1
        attention_data: 1
        moe_tensor: 1
        moe_expert: 1
        pipeline: 1
        prefill_context: 1
        decode_context: 1
      timing:
        type: default
        estimation_mode: auto
      kv_cache:
        block_size: 16
        prefix_caching: true
        eviction_policy: lru
        bytes_per_token: auto
        capacity:
          type: default
          memory_fraction: 0.92
          cuda_graph_reserved_bytes: 0
      startup_seconds: 0.0
      scheduler:
        max_batched_tokens: 2048
        max_sequences: 1024
        async_scheduling: true
        policy: fcfs
        long_prefill_token_threshold: 0
        watermark: 0.0
        reserve_full_isl: true
        prefill_schedule_interval: 1
        scheduler_select_time_ms: 0.0
traffic:
  source:
    type: synthetic
    input_tokens: 600
    output_tokens: 8
    cached_prefix_tokens: 0
  load:
    type: poisson
    requests_per_second: 40.0
    seed: 42
  stop:
    requests: 20
router:
  policy: round_robin
evaluation:
  slo:
    - "p99_ttft<200ms"
