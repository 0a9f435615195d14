# Scenarios for the keys whose effect a drawn one seldom shows. Each key that they give is varied.

plain:
  engine: {model: Qwen/Qwen3-8B, hardware: h200, mode: aggregated}
  traffic: {source: {type: synthetic}}

memory:
  engine:
    model: Qwen/Qwen3-32B
    hardware: h100
    workers:
      aggregated:
        kv_cache: {capacity: {type: default, memory_fraction: 0.9, cuda_graph_reserved_bytes: 0}}
  traffic: {source: {input_tokens: 4000, output_tokens: 2}, stop: {requests: 12}}

experts:
  engine:
    model: Qwen/Qwen3-30B-A3B
    hardware: h200
    defaults: backend
    speculation: {kind: ngram, params: {depth: 2}, expected_accepted_tokens: 1}
    workers: {aggregated: {parallelism: {tensor: 2, moe_expert: 2}}}
  traffic: &few {source: {input_tokens: 100, output_tokens: 8}, load: {concurrency: 4}, stop: {requests: 4}}

indexer:
  engine:
    model: zai-org/GLM-5.3-Flash
    hardware: h200
    workers:
      aggregated:
        parallelism: {tensor: 4, moe_expert: 4}
        kv_cache: {capacity: {type: fixed, blocks: 500}, state_cache: {indexer_cache_dtype: auto}}
  traffic: {source: {input_tokens: 100, output_tokens: 2}, load: {concurrency: 40}, stop: {requests: 40}}

balanced ranks:
  engine:
    model: Qwen/Qwen3-30B-A3B
    hardware: h200
    backend: trtllm
    workers:
      aggregated:
        parallelism: {attention_data: 2, moe_expert: 2}
        scheduler: {enable_balance: true, balance_timeout_iters: 4, balance_batching_wait_iters: 2}
  traffic: &trickle
    source: {input_tokens: 100, output_tokens: 40}
    load: {type: poisson, requests_per_second: 60}
    stop: {requests: 16}

unbalanced ranks:
  engine:
    model: Qwen/Qwen3-30B-A3B
    hardware: h200
    backend: trtllm
    workers:
      aggregated: {parallelism: {attention_data: 2, moe_expert: 2}, scheduler: {enable_balance: false}}
  traffic: *trickle

tables:
  engine:
    model: Qwen/Qwen3-30B-A3B
    hardware: h200
    estimation_mode: op_level
    systems_paths: [slow.store]
    database_mode: HYBRID
    strict_provenance: false
  traffic: *few

gaps in tables:
  engine: {model: Qwen/Qwen3-8B, hardware: b200, estimation_mode: op_level, database_mode: SILICON, fallback_policy: allow}
  traffic: *few

gaps in a pool's tables:
  engine:
    model: Qwen/Qwen3-8B
    hardware: b200
    workers: {aggregated: {timing: {estimation_mode: op_level, database_mode: SILICON, fallback_policy: allow}}}
  traffic: *few

room for output:
  engine:
    model: Qwen/Qwen3-8B
    hardware: h200
    backend: sglang
    workers:
      aggregated: {scheduler: {schedule_conservativeness: 1}, kv_cache: {capacity: {type: fixed, blocks: 700}}}
  traffic: *trickle

# Chats outgrow the GPU cache, and then the host's.
hicache:
  engine:
    <<: &sglang {model: Qwen/Qwen3-8B, hardware: h200, backend: sglang}
    workers:
      aggregated:
        kv_cache:
          <<: &small {block_size: 16, capacity: {type: fixed, blocks: 100}}
          hicache: {num_host_blocks: 2000, h2d_bandwidth_gbps: 0.5}
  traffic: &chats
    source: {new_input_tokens_per_turn: 300, output_tokens_per_turn: 60, session: {turns: 3, inter_turn_delay_ms: 100}}
    load: {concurrency: 8}
    stop: {sessions: 8}

shared hicache:
  engine:
    <<: *sglang
    workers:
      aggregated:
        kv_cache:
          <<: *small
          hicache:
            num_host_blocks: 2000
            scope: cluster_shared
            shared_h2d_bandwidth_gbps: 0.5
            shared_d2h_bandwidth_gbps: 0.5
            write_policy: write_back
  traffic: *chats

storage:
  engine:
    <<: &vllm {model: Qwen/Qwen3-8B, hardware: h200}
    workers:
      aggregated:
        kv_cache:
          <<: &small_host {<<: *small, host_offload: {num_host_blocks: 120, h2d_bandwidth_gbps: 32}}
          g3_offload: {size: 1TB, scope: cluster_shared, shared_read_bandwidth_gbps: 0.5}
  traffic: *chats

slow writes:
  engine:
    <<: *vllm
    workers:
      aggregated: {kv_cache: {<<: *small_host, g3_offload: {num_g3_blocks: 10, write_bandwidth_gbps: 0.05}}}
  traffic: *chats

slow shared writes:
  engine:
    <<: *vllm
    workers:
      aggregated:
        kv_cache:
          <<: *small_host
          g3_offload: {num_g3_blocks: 2000, scope: cluster_shared, shared_write_bandwidth_gbps: 0.05}
  traffic: *chats

pulls:
  engine:
    model: Qwen/Qwen3-8B
    hardware: h200
    workers:
      aggregated:
        parallelism: {replicas: 3}
        kv_cache:
          block_size: 16
          capacity: {type: fixed, blocks: 70}
          host_offload: {num_host_blocks: 2000}
          kvcr: {bandwidth_gbps: 50}
  traffic: *chats
  router: {policy: kv_router, enable_session_prefix_index: false}

host hits:
  engine:
    <<: *vllm
    workers:
      aggregated:
        parallelism: {replicas: 2}
        kv_cache: {<<: *small, host_offload: {num_host_blocks: 2000}}
  traffic:
    source: {new_input_tokens_per_turn: 300, output_tokens_per_turn: 10, session: {turns: 3, inter_turn_delay_ms: 900}}
    load: {type: poisson, sessions_per_second: 15}
    stop: {sessions: 16}
  router: {policy: kv_router, host_cache_hit_weight: 0}

guessed caches:
  engine: &three
    model: Qwen/Qwen3-8B
    hardware: h200
    workers: {aggregated: {parallelism: {replicas: 3}, kv_cache: *small}}
  traffic: *chats
  router: {policy: kv_router, use_kv_events: false, approximate_cache_policy: ttl}

measured front end:
  engine:
    model: Qwen/Qwen3-VL-2B-Instruct
    hardware: h200
    workers:
      aggregated:
        frontend: &measured
          stages: [{service_ms: 3}]
          measured_for: {model: Qwen/Qwen3-VL-2B-Instruct, frontend: python, feature_transport: shm, height: 64, width: 64}
      encoder: {frontend: *measured}
  traffic: {source: {output_tokens: 2, images: {height: 64, width: 64}}, stop: {requests: 2}}

large images:
  engine: {model: Qwen/Qwen3-VL-2B-Instruct, hardware: h200}
  traffic:
    source: {output_tokens: 2, images: {height: 900, width: 900, max_pixels: 500000}}
    stop: {requests: 2}

queues:
  engine: {model: Qwen/Qwen3-8B, hardware: h200}
  traffic:
    source: {input_tokens: 1000, cached_prefix_tokens: 500, output_tokens: 2}
    load: {type: poisson, requests_per_second: 90}
    stop: {requests: 30}
    classes: [{name: chat}]
  router:
    policy: kv_router
    prefill_busy_threshold_frac: 0
    policy_classes:
      - {name: chat, quantum: 100, queue_policy: edf, slo_ttft_ms: 40, controlled_delay: true, cached_token_queue_limit_per_worker: 100000}

bandit:
  engine: *three
  traffic:
    source: {new_input_tokens_per_turn: 200, output_tokens_per_turn: 40, session: {turns: 6, inter_turn_delay_ms: 20}}
    load: {concurrency: 4}
    stop: {sessions: 10}
  router:
    policy: thompson_nat
    hints: oracle
    thompson_nat:
      affinity: {iat_weight: 0.2}
      exploration: {temperature: {base: 0.1, min: 0.15}}
      switching_cost: {reuse_penalty: 0.04, iat_penalty: 0.03}
      load_balancing: {gpu_penalty_weight: 1, job_gpu_coupling_weight: 0.4}
      lints: {forget_rate: 0.995}
      feedback: {timeout_seconds: 0.1, sweep_interval_seconds: 0.01, timeout_reward: 0}

too few workers:
  engine: *vllm
  traffic: *few
  router: {policy: thompson_nat, thompson_nat: {infrastructure: {min_workers: 1}}}

losses:
  engine: *three
  traffic: *few
  router: {max_retries: 3}
  faults: [{worker: 0, down_seconds: 0.1}, {worker: 1, down_seconds: 0.1}, {worker: 2, at_seconds: 0.01, down_seconds: 0.1}]

kalman:
  engine: &timed
    model: Qwen/Qwen3-0.6B
    hardware: h200
    workers: {aggregated: {timing: {type: polynomial}, scheduler: {max_batched_tokens: 2048}}}
  traffic: &wave
    source: {input_tokens: 2000, output_tokens: 3, input_distribution: {stddev: 500}}
    load:
      type: poisson
      requests_per_second: 10
      rate_schedule: [{at_seconds: 0, factor: 1}, {at_seconds: 2, factor: 6}, {at_seconds: 4, factor: 1}]
    stop: {requests: 170}
  evaluation: &sla {sla: {ttft_ms: 200, itl_ms: 60}}
  planner:
    <<: &forecasts {policy: enabled, target: sla, throughput_adjustment_interval_seconds: 0.3, load_adjustment_interval_seconds: 0.1, max_num_gpus: 32}
    load_predictor: kalman
    load_predictor_log1p: false
    max_throughput_scaling_replicas: 8
    kalman_q_level: 1
    kalman_q_trend: 0.1
    kalman_r: 10
    kalman_min_points: 5
    enable_load_scaling: false

prophet:
  engine: *timed
  traffic: *wave
  evaluation: *sla
  planner: {<<: *forecasts, load_predictor: prophet, prophet_window_size: 50, max_num_fpm_samples: 8, fpm_sample_bucket_size: 4}

scaling by load:
  engine: *timed
  traffic: *wave
  evaluation: *sla
  planner: {<<: *forecasts, enable_throughput_scaling: false, enable_load_scaling: true, load_scaling_down_sensitivity: 80}
