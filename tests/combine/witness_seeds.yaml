# The keys whose effect each drawn scenario shows. EveryKey.HasAnEffect prints what is missing.
0:
  - engine.model
  - engine.hardware
  - engine.database_mode
  - engine.estimator_config
  - engine.tokenization.workers
  - engine.tokenization.per_input_token_us
  - engine.detokenization.per_output_us
  - engine.workers.ROLE.parallelism.replicas
  - engine.workers.ROLE.timing.gemm_quant_mode
  - engine.workers.ROLE.timing.moe_quant_mode
  - engine.workers.ROLE.timing.kvcache_quant_mode
  - engine.workers.ROLE.timing.fmha_quant_mode
  - engine.workers.ROLE.kv_cache.block_size
  - engine.workers.ROLE.timing.transfer_policy
  - engine.workers.ROLE.scheduler.max_batched_tokens
  - engine.workers.ROLE.scheduler.async_scheduling
  - traffic.source.paths
  - router.session_affinity.max_sessions
  - evaluation.sla.ttft_ms
  - execution.resources.shutdown_timeout_seconds
1:
  - engine.nextn
  - engine.nextn_accepted
  - engine.workers.ROLE.timing.prefill_ms
  - engine.workers.ROLE.timing.decode_ms
  - engine.workers.ROLE.frontend.stages
  - engine.workers.encoder.batch_size
  - engine.workers.encoder.host_profile.path
  - engine.workers.encoder.host_profile.frontend
  - traffic.source.new_input_tokens_per_turn
  - traffic.source.output_tokens_per_turn
  - traffic.source.session.turns
  - traffic.stop.sessions_per_load_unit
  - traffic.classes.output_tokens
  - traffic.classes.input_distribution.stddev
  - traffic.classes.output_distribution.stddev
  - traffic.source.images.encoding
2:
  - engine.transfer_policy
  - engine.speculation.kind
  - engine.speculation.params.num_draft_tokens
  - engine.speculation.expected_accepted_tokens
  - engine.workers.ROLE.scheduler.policy
  - traffic.source.input_tokens
  - traffic.source.output_tokens
  - traffic.load.requests_per_second
  - traffic.load.cv
  - traffic.stop.requests
  - router.thompson_nat.exploration.base_ts_weight
  - planner.policy
  - planner.target
  - planner.enable_throughput_scaling
  - planner.load_adjustment_interval_seconds
  - evaluation.gpu_price
3:
  - engine.backend
  - engine.backend_version
  - engine.workers.ROLE.timing.estimation_mode
  - traffic.load.agentic_lanes
  - traffic.load.agentic_snapshot.seed
  - traffic.load.agentic_warmup
  - traffic.load.agentic_profile.cancel_drain_seconds
  - faults.worker
  - faults.slowdown
4:
  - engine.workers.ROLE.kv_cache.capacity.blocks
  - engine.workers.ROLE.timing.systems_paths
  - engine.workers.ROLE.timing.estimator_config
  - traffic.load.type
  - evaluation.sla.itl_ms
5:
  - engine.rules
  - engine.fmha_quant_mode
  - engine.afd.n_a_nodes
  - engine.afd.n_f_nodes
  - engine.afd.tp_a
  - engine.afd.a_batch_size
  - engine.workers.ROLE.hardware
  - engine.workers.ROLE.timing.comm_quant_mode
  - router.policy
  - router.policy_classes.prefill_busy_threshold_frac
  - router.policy_classes.decode_busy_threshold_frac
6:
  - traffic.source.input_distribution.stddev
  - traffic.load.rate_schedule.at_seconds
  - traffic.load.rate_schedule.factor
  - faults.down_seconds
7:
  - engine.gemm_quant_mode
  - engine.workers.ROLE.parallelism.tensor
  - engine.workers.ROLE.kv_cache.bytes_per_token
  - engine.workers.ROLE.kv_cache.capacity.bytes
  - engine.workers.ROLE.scheduler.long_prefill_token_threshold
  - engine.workers.ROLE.host_profile.path
  - engine.workers.ROLE.host_profile.frontend
  - engine.workers.encoder.mode
  - engine.workers.encoder.latency_correction
  - traffic.source.images.identity
8:
  - engine.kv_transfer.bytes_per_token
  - engine.kv_transfer.bandwidth_gb_per_second
  - engine.workers.ROLE.host_loop
  - engine.workers.ROLE.parallelism.pipeline
  - engine.workers.ROLE.timing.database_mode
  - engine.workers.ROLE.kv_cache.g3_offload.scope
  - engine.workers.ROLE.kv_cache.kvcr.latency_to_first_byte_ms
  - traffic.source.block_size
  - router.seed
  - router.predicted_ttl_seconds
  - router.session_affinity.mode
  - router.prefill_busy_threshold_frac
  - router.decode_busy_threshold_frac
  - router.request_queue_limit_per_worker
  - router.thompson_nat.lints.lambda
  - execution.resources.initialization_timeout_seconds
9:
  - engine.defaults
  - engine.afd.phase
  - engine.afd.num_microbatches
  - engine.workers.ROLE.kv_cache.prefix_caching
  - engine.workers.ROLE.scheduler.scheduler_select_time_ms
  - traffic.load.seed
  - traffic.classes.weight
  - traffic.classes.input_tokens
  - evaluation.sla.e2e_ms
10:
  - engine.workers.ROLE.scheduler.max_sequences
  - traffic.source.format
11:
  - engine.comm_quant_mode
  - engine.estimation_mode
  - engine.workers.ROLE.kv_cache.hicache.write_policy
  - engine.workers.ROLE.scheduler.prefill_decode_interval
  - traffic.load.speedup
  - planner.min_workers
  - evaluation.slo
12:
  - engine.moe_quant_mode
  - engine.speculation.num_speculative_tokens
  - engine.workers.ROLE.timing.type
  - traffic.source.output_distribution.stddev
  - traffic.load.sessions_per_second
  - traffic.stop.sessions
13:
  - engine.workers.ROLE.parallelism.attention_data
  - engine.workers.encoder.replicas
  - traffic.load.concurrency
  - traffic.source.images.height
  - traffic.source.images.width
15:
  - engine.tokenization.base_ms
  - traffic.stop.max_virtual_time_seconds
16:
  - engine.workers.ROLE.kv_cache.eviction_policy
17:
  - engine.context_length
  - engine.calibration
  - engine.workers.ROLE.kv_cache.host_offload.d2h_bandwidth_gbps
  - engine.workers.ROLE.kv_cache.host_offload.latency_to_first_byte_ms
  - router.hints
  - router.thompson_nat.infrastructure.router_type
  - router.thompson_nat.lints.v
18:
  - traffic.stop.requests_per_load_unit
19:
  - engine.kvcache_quant_mode
  - engine.workers.ROLE.startup_seconds
20:
  - traffic.load.agentic_snapshot.initial_selections
  - traffic.load.agentic_snapshot.corpus_cursor
  - traffic.load.agentic_profile.duration_seconds
  - traffic.load.agentic_profile.response_grace_seconds
  - traffic.load.agentic_profile.tree_idle_cap_seconds
  - faults.at_seconds
21:
  - engine.speculation.draft_model_path
  - engine.speculation.seed
  - engine.workers.ROLE.parallelism.prefill_context
22:
  - router.temperature
  - planner.decode_min_workers
  - faults.role
23:
  - engine.enable_chunked_prefill
  - engine.moe_backend
  - engine.detokenization.workers
  - traffic.source.time_unit
  - traffic.classes.name
  - traffic.classes.priority
24:
  - engine.detokenization.base_ms
  - router.session_affinity.ttl_seconds
  - router.default_policy_class
26:
  - traffic.source.seed
  - router.queue_policy
27:
  - engine.workers.ROLE.kv_cache.state_cache.bytes_per_request
  - engine.workers.ROLE.kv_cache.prefix_match_unit
  - traffic.load.agentic_profile.global_idle_cap_seconds
28:
  - faults.duration_seconds
30:
  - traffic.source.session.inter_turn_delay_ms
  - router.thompson_nat.infrastructure.block_size
31:
  - engine.kv_transfer.timing_mode
  - engine.workers.ROLE.context_length
  - traffic.source.skip_bad_rows
  - traffic.classes.sla.e2e_ms
  - planner.max_num_gpus
32:
  - engine.workers.ROLE.scheduler.capacity_policy
  - engine.workers.ROLE.scheduler.batch_wait_timeout_iters
  - engine.workers.ROLE.scheduler.batch_wait_max_tokens_ratio
  - engine.workers.encoder.hardware
  - engine.workers.encoder.transfer.bandwidth_gb_per_second
  - traffic.classes.sla.ttft_ms
  - traffic.classes.sla.itl_ms
  - traffic.classes.input_distribution.type
  - traffic.source.images.count
35:
  - engine.workers.encoder.rate_degradation
39:
  - engine.workers.ROLE.vision.cache_mib
  - engine.workers.encoder.tensor
  - engine.workers.encoder.backend_version
  - traffic.source.output_distribution.min
40:
  - engine.workers.ROLE.scheduler.watermark
  - traffic.source.cached_prefix_tokens
  - traffic.classes.output_distribution.min
41:
  - engine.workers.ROLE.kv_cache.host_offload.size
  - engine.workers.ROLE.kv_cache.host_offload.scope
  - engine.workers.ROLE.vision.encoder_parallel
  - traffic.source.session.shared_prefix_ratio
  - traffic.source.session.prefix_groups
  - router.policy_classes.raw_isl_token_queue_limit_per_worker
  - router.thompson_nat.exploration.temperature.base
  - router.thompson_nat.load_balancing.queue_penalty_weight
  - router.thompson_nat.load_balancing.job_queue_coupling_weight
  - router.thompson_nat.prefill.token_scale
42:
  - engine.workers.ROLE.kv_cache.host_offload.shared_d2h_bandwidth_gbps
  - engine.workers.ROLE.kv_cache.host_offload.shared_h2d_bandwidth_gbps
  - traffic.classes.output_distribution.type
  - router.thompson_nat.prefill.weight
43:
  - engine.afd.combined_with_pd
  - router.active_prefill_tokens_threshold
44:
  - router.balance_rel_threshold
45:
  - engine.afd.f_moe_ep_size
  - engine.afd.pipeline_model
47:
  - router.policy_classes.quantum
48:
  - engine.workers.ROLE.scheduler.prefill_schedule_interval
51:
  - engine.workers.ROLE.scheduler.enable_mixed_chunk
52:
  - engine.speculation.params.num_speculative_tokens
  - router.raw_isl_token_queue_limit_per_worker
53:
  - traffic.classes.input_distribution.min
  - traffic.classes.output_distribution.max
56:
  - engine.workers.ROLE.scheduler.max_prefill_tokens
58:
  - router.use_kv_events
  - planner.prefill_min_workers
59:
  - engine.attention_backend
  - engine.systems_paths
60:
  - router.assume_kv_reuse
  - router.prefill_load_model.type
63:
  - engine.afd.comm_overhead_factor
  - traffic.source.input_distribution.min
  - traffic.source.input_distribution.max
65:
  - engine.workers.ROLE.kv_cache.state_cache.mamba_cache_dtype
67:
  - traffic.source.nested_timestamp_basis
73:
  - router.thompson_nat.exploration.temperature.max
74:
  - engine.afd.boundary_on_attn
  - engine.workers.ROLE.kv_cache.hicache.size
  - engine.workers.ROLE.kv_cache.hicache.scope
  - traffic.source.images.min_pixels
76:
  - engine.systems_path
  - traffic.classes.input_distribution.max
81:
  - engine.workers.ROLE.parallelism.decode_context
  - engine.workers.ROLE.scheduler.reserve_full_isl
82:
  - router.prefill_load_scale
  - router.session_affinity.scope
  - router.resume_streams
83:
  - router.approximate_ttl_seconds
  - router.cached_token_queue_limit_per_worker
84:
  - router.policy_classes.queue_policy
87:
  - traffic.source.output_distribution.type
88:
  - planner.throughput_adjustment_interval_seconds
  - planner.load_min_observations
89:
  - engine.workers.ROLE.kv_cache.decode_radix_cache
96:
  - router.cache_threshold
106:
  - engine.workers.ROLE.kv_cache.host_offload.num_host_blocks
110:
  - router.active_prefill_tokens_threshold_frac
114:
  - router.balance_abs_threshold
119:
  - router.active_decode_blocks_threshold
125:
  - engine.workers.ROLE.kv_cache.g3_offload.latency_to_first_byte_ms
127:
  - router.thompson_nat.affinity.base
  - router.thompson_nat.affinity.reuse_weight
  - router.thompson_nat.affinity.sticky_load_floor
  - router.thompson_nat.switching_cost.base
  - router.thompson_nat.load_balancing.outstanding_work_weight
128:
  - engine.enable_shared_layer
133:
  - engine.workers.encoder.frontend.stages
140:
  - engine.workers.ROLE.parallelism.moe_tensor
  - router.kv_event_lag_ms
145:
  - engine.workers.ROLE.kv_cache.g3_offload.read_bandwidth_gbps
147:
  - router.disk_cache_hit_weight
156:
  - engine.speculation.acceptance_rates
158:
  - engine.workers.ROLE.kv_cache.capacity.memory_fraction
159:
  - engine.workers.ROLE.kv_cache.hicache.d2h_bandwidth_gbps
  - engine.workers.ROLE.kv_cache.hicache.latency_to_first_byte_ms
  - router.overlap_score_credit
  - router.track_output_blocks
163:
  - engine.workers.ROLE.timing.attention_backend
165:
  - router.policy_classes.request_queue_limit_per_worker
167:
  - engine.workers.ROLE.kv_cache.hicache.num_host_blocks
180:
  - router.overlap_score_credit_decay
  - router.decode_active_request_weight
183:
  - router.thompson_nat.feedback.latency_ema_alpha
191:
  - router.slo_ttft_ms
  - router.controlled_delay
192:
  - traffic.source.input_distribution.type
198:
  - traffic.source.output_distribution.max
214:
  - router.shared_cache_multiplier
228:
  - engine.workers.ROLE.kv_cache.host_offload.h2d_bandwidth_gbps
229:
  - engine.moe_kernel_source
232:
  - router.thompson_nat.load_balancing.job_gpu_coupling_weight
  - router.thompson_nat.lints.forget_rate
234:
  - engine.workers.ROLE.kv_cache.g3_offload.num_g3_blocks
236:
  - planner.max_num_fpm_samples
240:
  - router.thompson_nat.infrastructure.min_workers
242:
  - engine.workers.ROLE.kv_cache.g3_offload.write_bandwidth_gbps
248:
  - planner.enable_load_scaling
250:
  - router.thompson_nat.exploration.temperature.min
252:
  - engine.workers.ROLE.kv_cache.capacity.cuda_graph_reserved_bytes
259:
  - planner.max_throughput_scaling_replicas
