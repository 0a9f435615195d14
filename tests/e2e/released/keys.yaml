yaml: [engine, evaluation, execution, faults, optimization, optimizer, planner, router, traffic]
yaml.engine: [afd, ais_perf_model, attention_backend, backend, backend_version, calibration,
  comm_quant_mode, context_length, database_mode, decoder_replay, defaults, detokenization,
  enable_chunked_prefill, enable_eplb, enable_shared_layer, estimation_mode, estimator_config,
  fallback_policy, fmha_quant_mode, fpm_profile, gemm_quant_mode, hardware, kv_transfer, kvcache_quant_mode,
  mode, model, moe_backend, moe_kernel_source, moe_quant_mode, nextn, nextn_accepted, rules,
  speculation, strict_provenance, systems_path, systems_paths, tokenization, transfer_policy,
  wideep_num_slots, workers]
yaml.engine.afd: [a_batch_size, boundary_on_attn, combined_with_pd, comm_overhead_factor,
  f_moe_ep_size, n_a_nodes, n_f_nodes, num_microbatches, phase, pipeline_model, tp_a]
yaml.engine.afd.phase: [both, decode, prefill]
yaml.engine.afd.pipeline_model: [conservative, optimistic, serial]
yaml.engine.backend: [sglang, trtllm, vllm]
yaml.engine.database_mode: [EMPIRICAL, HYBRID, SILICON, SOL]
yaml.engine.defaults: [aisimulate, backend]
yaml.engine.detokenization: [base_ms, per_output_us, workers]
yaml.engine.estimation_mode: [auto, fitted, op_level]
yaml.engine.fallback_policy: [allow, deny]
yaml.engine.gemm_quant_mode: [bfloat16, fp8, fp8_block, fp8_ootb, fp8_static, int4_wo, int8_wo,
  nvfp4, nvfp4_wo, sq, w4a16_mxfp4, w4a16_mxfp4_cutlass, w4a16_mxfp4_humming, w4a16_nvfp4,
  w4a8_mxfp4_mxfp8, w4a8_mxfp4_mxfp8_trtllm, w4afp8]
yaml.engine.kv_transfer: [bandwidth_gb_per_second, bytes_per_token, timing_mode]
yaml.engine.kv_transfer.timing_mode: [destination_missing, full_prompt]
yaml.engine.kvcache_quant_mode: [bfloat16, fp8, int8]
yaml.engine.mode: [afd, aggregated, disaggregated]
yaml.engine.moe_quant_mode: [bfloat16, fp8, fp8_block, fp8_ootb, fp8_static, int4_wo, int8_wo,
  nvfp4, nvfp4_wo, sq, w4a16_mxfp4, w4a16_mxfp4_cutlass, w4a16_mxfp4_humming, w4a16_nvfp4,
  w4a8_mxfp4_mxfp8, w4a8_mxfp4_mxfp8_trtllm, w4afp8]
yaml.engine.rules: [aisimulate, native]
yaml.engine.speculation: [acceptance_rates, draft_config, draft_model_path, expected_accepted_tokens,
  kind, num_speculative_tokens, params, seed]
yaml.engine.speculation.kind: [dflash, draft_model, dspark, eagle3, mtp, ngram]
yaml.engine.speculation.params: [depth, num_draft_tokens, num_speculative_tokens]
yaml.engine.tokenization: [base_ms, per_input_token_us, workers]
yaml.engine.workers: [aggregated, decode, encoder, prefill]
yaml.engine.workers.ROLE: [afd, context_length, frontend, hardware, host_loop, host_profile,
  kv_cache, parallelism, scheduler, startup_seconds, timing, type, vision, wait_power_w]
yaml.engine.workers.ROLE.frontend: [measured_for, stages]
yaml.engine.workers.ROLE.host_profile: [frontend, path]
yaml.engine.workers.ROLE.host_profile.frontend: [python, rust]
yaml.engine.workers.ROLE.kv_cache: [block_size, bytes_per_token, capacity, decode_radix_cache,
  eviction_policy, g3_offload, hicache, host_offload, kvcr, prefix_caching, prefix_match_unit,
  state_cache, swa_prefix_tails]
yaml.engine.workers.ROLE.kv_cache.capacity: [blocks, bytes, cuda_graph_reserved_bytes, memory_fraction,
  type]
yaml.engine.workers.ROLE.kv_cache.capacity.type: [default, fixed]
yaml.engine.workers.ROLE.kv_cache.eviction_policy: [belady, lfu, lru, multi_lru, priority]
yaml.engine.workers.ROLE.kv_cache.g3_offload: [latency_to_first_byte_ms, num_g3_blocks, read_bandwidth_gbps,
  scope, shared_read_bandwidth_gbps, shared_write_bandwidth_gbps, size, write_bandwidth_gbps]
yaml.engine.workers.ROLE.kv_cache.g3_offload.scope: [cluster_shared, worker_local]
yaml.engine.workers.ROLE.kv_cache.hicache: [d2h_bandwidth_gbps, h2d_bandwidth_gbps, latency_to_first_byte_ms,
  num_host_blocks, scope, shared_d2h_bandwidth_gbps, shared_h2d_bandwidth_gbps, size, write_policy]
yaml.engine.workers.ROLE.kv_cache.hicache.scope: [cluster_shared, dp_rank_local]
yaml.engine.workers.ROLE.kv_cache.hicache.write_policy: [write_back, write_through, write_through_selective]
yaml.engine.workers.ROLE.kv_cache.host_offload: [connector, d2h_bandwidth_gbps, h2d_bandwidth_gbps,
  latency_to_first_byte_ms, num_host_blocks, scope, shared_d2h_bandwidth_gbps, shared_h2d_bandwidth_gbps,
  size]
yaml.engine.workers.ROLE.kv_cache.host_offload.connector: [offloading_v0_24]
yaml.engine.workers.ROLE.kv_cache.host_offload.scope: [cluster_shared, dp_rank_local]
yaml.engine.workers.ROLE.kv_cache.kvcr: [bandwidth_gbps, latency_to_first_byte_ms]
yaml.engine.workers.ROLE.kv_cache.state_cache: [bytes_per_request, indexer_cache_dtype, mamba_cache_dtype]
yaml.engine.workers.ROLE.kv_cache.state_cache.indexer_cache_dtype: [auto, fp8, mxfp4]
yaml.engine.workers.ROLE.kv_cache.state_cache.mamba_cache_dtype: [auto, float16, float32]
yaml.engine.workers.ROLE.kv_cache.swa_prefix_tails: [auto]
yaml.engine.workers.ROLE.parallelism: [attention_data, decode_context, moe_expert, moe_tensor,
  pipeline, prefill_context, replicas, tensor]
yaml.engine.workers.ROLE.scheduler: [async_scheduling, balance_batching_wait_iters, balance_timeout_iters,
  batch_wait_max_tokens_ratio, batch_wait_timeout_iters, capacity_policy, enable_balance,
  enable_mixed_chunk, launch, load_balance_method, long_prefill_token_threshold, max_batched_tokens,
  max_prefill_tokens, max_sequences, policy, prefill_decode_interval, prefill_schedule_interval,
  reserve_full_isl, schedule_conservativeness, scheduler_select_time_ms, watermark]
yaml.engine.workers.ROLE.scheduler.capacity_policy: [guaranteed_no_evict, max_utilization]
yaml.engine.workers.ROLE.scheduler.load_balance_method: [round_robin]
yaml.engine.workers.ROLE.scheduler.policy: [dfs-weight, fcfs, lof, lpm, priority, random]
yaml.engine.workers.ROLE.timing: [attention_backend, comm_quant_mode, database_mode, decode_ms,
  estimation_mode, estimator_config, fallback_policy, fmha_quant_mode, forward_model, fpm_parquet_path,
  gemm_quant_mode, kvcache_quant_mode, moe_quant_mode, prefill_ms, systems_paths, transfer_policy,
  type]
yaml.engine.workers.ROLE.timing.database_mode: [EMPIRICAL, HYBRID, SILICON, SOL]
yaml.engine.workers.ROLE.timing.estimation_mode: [auto, fitted, op_level]
yaml.engine.workers.ROLE.timing.fallback_policy: [allow, deny]
yaml.engine.workers.ROLE.timing.forward_model: [op_level]
yaml.engine.workers.ROLE.timing.gemm_quant_mode: [bfloat16, fp8, fp8_block, fp8_ootb, fp8_static,
  int4_wo, int8_wo, nvfp4, nvfp4_wo, sq, w4a16_mxfp4, w4a16_mxfp4_cutlass, w4a16_mxfp4_humming,
  w4a16_nvfp4, w4a8_mxfp4_mxfp8, w4a8_mxfp4_mxfp8_trtllm, w4afp8]
yaml.engine.workers.ROLE.timing.kvcache_quant_mode: [bfloat16, fp8, int8]
yaml.engine.workers.ROLE.timing.moe_quant_mode: [bfloat16, fp8, fp8_block, fp8_ootb, fp8_static,
  int4_wo, int8_wo, nvfp4, nvfp4_wo, sq, w4a16_mxfp4, w4a16_mxfp4_cutlass, w4a16_mxfp4_humming,
  w4a16_nvfp4, w4a8_mxfp4_mxfp8, w4a8_mxfp4_mxfp8_trtllm, w4afp8]
yaml.engine.workers.ROLE.timing.type: [default, fixed, polynomial]
yaml.engine.workers.ROLE.type: [monolithic]
yaml.engine.workers.ROLE.vision: [cache_mib, encoder_parallel]
yaml.engine.workers.ROLE.vision.encoder_parallel: [dp, tp]
yaml.engine.workers.encoder: [backend_version, batch_size, frontend, hardware, host_profile,
  latency_correction, mode, rate_degradation, replicas, tensor, transfer]
yaml.engine.workers.encoder.frontend: [measured_for, stages]
yaml.engine.workers.encoder.host_profile: [frontend, path]
yaml.engine.workers.encoder.host_profile.frontend: [python, rust]
yaml.engine.workers.encoder.mode: [analytical, native]
yaml.engine.workers.encoder.transfer: [bandwidth_gb_per_second]
yaml.evaluation: [gpu_price, sla, slo]
yaml.evaluation.sla: [e2e_ms, itl_ms, ttft_ms]
yaml.execution: [resources]
yaml.execution.resources: [available_memory_fraction, cpu_limit, initialization_timeout_seconds,
  memory_limit_gb, reserve_memory_fraction, reserve_memory_gb, shutdown_timeout_seconds]
yaml.faults: [at_seconds, down_seconds, duration_seconds, role, slowdown, worker]
yaml.faults.role: [aggregated, decode, prefill]
yaml.optimization: [constraints, hardware, strict_sla, target]
yaml.optimization.constraints: [max_candidate_gpus, metrics, min_candidate_gpus, min_goodput_rps]
yaml.optimization.constraints.metrics: [metric, operator, threshold]
yaml.optimization.constraints.metrics.operator: [gte, lte]
yaml.optimizer: [algorithm, candidate_timeout_seconds, max_trials, parallelism, seed]
yaml.optimizer.algorithm: [bayesian, exhaustive, random]
yaml.planner: [decode_min_workers, enable_load_scaling, enable_throughput_scaling, fpm_sample_bucket_size,
  kalman_min_points, kalman_q_level, kalman_q_trend, kalman_r, load_adjustment_interval_seconds,
  load_min_observations, load_predictor, load_predictor_log1p, load_scaling_down_sensitivity,
  max_num_fpm_samples, max_num_gpus, max_throughput_scaling_replicas, min_workers, policy,
  prefill_min_workers, prophet_window_size, target, throughput_adjustment_interval_seconds]
yaml.planner.load_predictor: [arima, autoregressive, constant, kalman, prophet]
yaml.planner.policy: [disabled, enabled]
yaml.planner.target: [latency, load, sla, throughput]
yaml.router: [active_decode_blocks_threshold, active_prefill_tokens_threshold, active_prefill_tokens_threshold_frac,
  approximate_cache_policy, approximate_ttl_seconds, assume_kv_reuse, balance_abs_threshold,
  balance_rel_threshold, cache_threshold, cached_token_queue_limit_per_worker, controlled_delay,
  decode_active_request_weight, decode_busy_threshold_frac, default_policy_class, disk_cache_hit_weight,
  enable_session_prefix_index, hints, host_cache_hit_weight, kv_event_lag_ms, max_retries,
  overlap_score_credit, overlap_score_credit_decay, policy, policy_classes, predicted_ttl_seconds,
  prefill_busy_threshold_frac, prefill_load_model, prefill_load_scale, queue_policy, raw_isl_token_queue_limit_per_worker,
  request_queue_limit_per_worker, resume_streams, seed, session_affinity, shared_cache_multiplier,
  slo_ttft_ms, temperature, thompson_nat, track_output_blocks, use_kv_events]
yaml.router.approximate_cache_policy: [lru, ttl]
yaml.router.policy: [cache_aware, kv_router, least_loaded, power_of_two, random, round_robin,
  thompson, thompson_nat]
yaml.router.policy_classes: [cached_token_queue_limit_per_worker, controlled_delay, decode_busy_threshold_frac,
  name, prefill_busy_threshold_frac, quantum, queue_policy, raw_isl_token_queue_limit_per_worker,
  request_queue_limit_per_worker, slo_ttft_ms]
yaml.router.policy_classes.queue_policy: [edf, fcfs, lcfs, wspt]
yaml.router.prefill_load_model: [type]
yaml.router.prefill_load_model.type: [aic, ais, none]
yaml.router.queue_policy: [edf, fcfs, lcfs, wspt]
yaml.router.session_affinity: [max_sessions, mode, scope, ttl_seconds]
yaml.router.session_affinity.mode: [hard, soft]
yaml.router.session_affinity.scope: [session, sibling_group]
yaml.router.thompson_nat: [affinity, debug, exploration, feedback, infrastructure, lints,
  load_balancing, prefill, switching_cost]
yaml.router.thompson_nat.affinity: [base, iat_weight, reuse_weight, sticky_load_floor]
yaml.router.thompson_nat.debug: [buffer_size, trace_dir, traces_enabled]
yaml.router.thompson_nat.exploration: [base_ts_weight, temperature]
yaml.router.thompson_nat.exploration.temperature: [base, max, min]
yaml.router.thompson_nat.feedback: [latency_ema_alpha, sweep_interval_seconds, timeout_reward,
  timeout_seconds]
yaml.router.thompson_nat.infrastructure: [block_size, min_workers, router_type]
yaml.router.thompson_nat.infrastructure.router_type: [kv, kv_load]
yaml.router.thompson_nat.lints: [forget_rate, lambda, v]
yaml.router.thompson_nat.load_balancing: [gpu_penalty_weight, job_gpu_coupling_weight, job_queue_coupling_weight,
  outstanding_work_weight, queue_penalty_weight]
yaml.router.thompson_nat.prefill: [token_scale, weight]
yaml.router.thompson_nat.switching_cost: [base, iat_penalty, reuse_penalty]
yaml.traffic: [classes, load, source, stop]
yaml.traffic.classes: [input_distribution, input_tokens, name, output_distribution, output_tokens,
  priority, sla, weight]
yaml.traffic.classes.input_distribution: [max, min, stddev, type]
yaml.traffic.classes.input_distribution.type: [exponential, lognormal, normal, uniform]
yaml.traffic.classes.output_distribution: [max, min, stddev, type]
yaml.traffic.classes.output_distribution.type: [exponential, lognormal, normal, uniform]
yaml.traffic.classes.sla: [e2e_ms, itl_ms, ttft_ms]
yaml.traffic.load: [agentic_lanes, agentic_profile, agentic_snapshot, agentic_warmup, agentic_warmup_policy,
  concurrency, cv, rate_schedule, requests_per_second, seed, sessions_per_second, speedup,
  type]
yaml.traffic.load.agentic_profile: [cancel_drain_seconds, duration_seconds, global_idle_cap_seconds,
  response_grace_seconds, tree_idle_cap_seconds]
yaml.traffic.load.agentic_snapshot: [corpus_cursor, initial_selections, seed]
yaml.traffic.load.agentic_warmup_policy: [repeated_prefixes]
yaml.traffic.load.rate_schedule: [at_seconds, factor]
yaml.traffic.load.type: [concurrency, constant_rate, gamma, poisson, trace_timestamps]
yaml.traffic.source: [block_size, cached_prefix_tokens, chat_template, client, format, images,
  input_distribution, input_tokens, nested_timestamp_basis, new_input_tokens_per_turn, output_distribution,
  output_tokens, output_tokens_per_turn, paths, seed, session, skip_bad_rows, time_unit, type]
yaml.traffic.source.client: [recorded]
yaml.traffic.source.format: [agentic_mooncake, aiperf, applied_compute_agentic, auto, azure,
  bailian, burstgpt, dynamo, mooncake, mooncake-delta, table, vidur, weka]
yaml.traffic.source.images: [count, encoding, height, identity, max_pixels, min_pixels, width]
yaml.traffic.source.images.encoding: [jpeg, png]
yaml.traffic.source.input_distribution: [max, min, stddev, type]
yaml.traffic.source.input_distribution.type: [exponential, lognormal, normal, uniform]
yaml.traffic.source.nested_timestamp_basis: [absolute, auto, relative]
yaml.traffic.source.output_distribution: [max, min, stddev, type]
yaml.traffic.source.output_distribution.type: [exponential, lognormal, normal, uniform]
yaml.traffic.source.session: [inter_turn_delay_ms, prefix_groups, shared_prefix_ratio, turns]
yaml.traffic.source.time_unit: [days, ms, ns, s, us]
yaml.traffic.source.type: [synthetic, synthetic-session, trace]
yaml.traffic.stop: [max_virtual_time_seconds, requests, requests_per_load_unit, sessions,
  sessions_per_load_unit]
