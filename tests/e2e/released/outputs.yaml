calibration.json: [corrections, deployments, format_version, intervals, kind, max_batched_tokens,
  notes, runs, warnings]
calibration.json.corrections: [context, decode, decode_batch_exponent, front_end, front_end_clients_exponent,
  front_end_per_token, prefill, prefill_tokens_exponent, token_budget]
calibration.json.deployments: [decode_ms, name, prefill_ms]
calibration.json.intervals: [mean_tpot, mean_ttft]
calibration.json.intervals.mean_tpot: [high, low]
calibration.json.intervals.mean_ttft: [high, low]
calibration.json.runs: [before, fitted, in_flight, input_tokens, left_out, measured, name,
  output_tokens, statistic]
calibration.json.runs.before: [tpot_ms, ttft_ms]
calibration.json.runs.fitted: [tpot_ms, ttft_ms]
calibration.json.runs.left_out: [tpot_ms, ttft_ms]
calibration.json.runs.measured: [tpot_ms, ttft_ms]
capacity.json: [capacity, format_version, layout, load_key, load_unit, model, points, slo,
  timing, traffic, unbounded, used_gpus, verdict, warnings]
capacity.json.points: [holds, load, metrics, reason, slo_reached_ms]
capacity.json.points.metrics: [committed_prefill_tokens, completed_requests, decode_gpus_per_worker,
  decode_worker_seconds, dollars_per_hour, dollars_per_million_output_tokens, dollars_per_million_tokens,
  duration_ms, first_admission_prefix_cache_reused_ratio, gpu_hours, input_throughput_tok_s,
  max_e2e_latency_ms, max_itl_ms, max_output_token_throughput_per_user, max_tpot_ms, max_ttft_ms,
  max_ttst_ms, mean_e2e_latency_ms, mean_itl_ms, mean_output_token_throughput_per_user, mean_tpot_ms,
  mean_ttft_ms, mean_ttst_ms, median_e2e_latency_ms, median_itl_ms, median_output_token_throughput_per_user,
  median_tpot_ms, median_ttft_ms, median_ttst_ms, min_e2e_latency_ms, min_itl_ms, min_output_token_throughput_per_user,
  min_tpot_ms, min_ttft_ms, min_ttst_ms, num_e2e_latency_samples, num_requests, num_tpot_samples,
  num_ttft_samples, output_throughput_tok_s, p75_e2e_latency_ms, p75_itl_ms, p75_output_token_throughput_per_user,
  p75_tpot_ms, p75_ttft_ms, p75_ttst_ms, p90_e2e_latency_ms, p90_itl_ms, p90_output_token_throughput_per_user,
  p90_tpot_ms, p90_ttft_ms, p90_ttst_ms, p95_e2e_latency_ms, p95_itl_ms, p95_output_token_throughput_per_user,
  p95_tpot_ms, p95_ttft_ms, p95_ttst_ms, p99_e2e_latency_ms, p99_itl_ms, p99_output_token_throughput_per_user,
  p99_tpot_ms, p99_ttft_ms, p99_ttst_ms, prefill_gpus_per_worker, prefill_worker_seconds,
  prefix_cache_reused_ratio, processed_output_tokens_per_s, processed_tokens, processed_tokens_per_s,
  rejected_requests, request_throughput_rps, std_e2e_latency_ms, std_itl_ms, std_output_token_throughput_per_user,
  std_tpot_ms, std_ttft_ms, std_ttst_ms, total_input_tokens, total_output_tokens, total_throughput_tok_s,
  wall_time_ms]
capacity.json.slo: [bound_ms, limit, name]
comparison.csv: [completed_requests, completed_requests_change, completed_requests_within_noise,
  dollars_per_hour, dollars_per_hour_change, dollars_per_hour_within_noise, dollars_per_million_output_tokens,
  dollars_per_million_output_tokens_change, dollars_per_million_output_tokens_within_noise,
  engine.workers.aggregated.parallelism.replicas, error, first_admission_gpu_reused_ratio,
  first_admission_gpu_reused_ratio_change, first_admission_gpu_reused_ratio_within_noise,
  first_admission_host_reused_ratio, first_admission_host_reused_ratio_change, first_admission_host_reused_ratio_within_noise,
  first_admission_prefix_cache_reused_ratio, first_admission_prefix_cache_reused_ratio_change,
  first_admission_prefix_cache_reused_ratio_within_noise, first_admission_storage_reused_ratio,
  first_admission_storage_reused_ratio_change, first_admission_storage_reused_ratio_within_noise,
  goodput_output_throughput_tok_s, goodput_output_throughput_tok_s_change, goodput_output_throughput_tok_s_within_noise,
  gpus, gpus_change, gpus_within_noise, mean_e2e_latency_ms, mean_e2e_latency_ms_change, mean_e2e_latency_ms_within_noise,
  mean_tpot_ms, mean_tpot_ms_change, mean_tpot_ms_within_noise, mean_trajectory_e2e_latency_ms,
  mean_trajectory_e2e_latency_ms_change, mean_trajectory_e2e_latency_ms_within_noise, mean_ttft_ms,
  mean_ttft_ms_change, mean_ttft_ms_within_noise, output_throughput_per_gpu_tok_s, output_throughput_per_gpu_tok_s_change,
  output_throughput_per_gpu_tok_s_within_noise, output_throughput_tok_s, output_throughput_tok_s_change,
  output_throughput_tok_s_within_noise, p99_e2e_latency_ms, p99_e2e_latency_ms_change, p99_e2e_latency_ms_within_noise,
  p99_tpot_ms, p99_tpot_ms_change, p99_tpot_ms_within_noise, p99_ttft_ms, p99_ttft_ms_change,
  p99_ttft_ms_within_noise, rejected_requests, rejected_requests_change, rejected_requests_within_noise,
  request_throughput_rps, request_throughput_rps_change, request_throughput_rps_within_noise,
  slo_met, status, variant]
comparison.json: [baseline, differences, format_version, gains_stop, reuse_ceiling, seeds,
  variants, verdict, warnings]
comparison.json.variants: [changes, configuration, error, metrics, name, other_seeds, overloaded,
  slo_met, slo_misses, status, value, warnings, within_noise]
comparison.json.variants.changes: [completed_requests, dollars_per_hour, dollars_per_million_output_tokens,
  first_admission_gpu_reused_ratio, first_admission_host_reused_ratio, first_admission_prefix_cache_reused_ratio,
  first_admission_storage_reused_ratio, gpus, mean_e2e_latency_ms, mean_tpot_ms, mean_ttft_ms,
  output_throughput_per_gpu_tok_s, output_throughput_tok_s, p99_e2e_latency_ms, p99_tpot_ms,
  p99_ttft_ms, rejected_requests, request_throughput_rps]
comparison.json.variants.metrics: [completed_requests, dollars_per_hour, dollars_per_million_output_tokens,
  first_admission_gpu_reused_ratio, first_admission_host_reused_ratio, first_admission_prefix_cache_reused_ratio,
  first_admission_storage_reused_ratio, gpus, mean_e2e_latency_ms, mean_tpot_ms, mean_ttft_ms,
  output_throughput_per_gpu_tok_s, output_throughput_tok_s, p99_e2e_latency_ms, p99_tpot_ms,
  p99_ttft_ms, rejected_requests, request_throughput_rps]
comparison.json.variants.other_seeds: [completed_requests, dollars_per_hour, dollars_per_million_output_tokens,
  first_admission_gpu_reused_ratio, first_admission_host_reused_ratio, first_admission_prefix_cache_reused_ratio,
  first_admission_storage_reused_ratio, gpus, mean_e2e_latency_ms, mean_tpot_ms, mean_ttft_ms,
  output_throughput_per_gpu_tok_s, output_throughput_tok_s, p99_e2e_latency_ms, p99_tpot_ms,
  p99_ttft_ms, rejected_requests, request_throughput_rps]
comparison.json.variants.within_noise: [completed_requests, dollars_per_hour, dollars_per_million_output_tokens,
  first_admission_gpu_reused_ratio, first_admission_host_reused_ratio, first_admission_prefix_cache_reused_ratio,
  first_admission_storage_reused_ratio, gpus, mean_e2e_latency_ms, mean_tpot_ms, mean_ttft_ms,
  output_throughput_per_gpu_tok_s, output_throughput_tok_s, p99_e2e_latency_ms, p99_tpot_ms,
  p99_ttft_ms, rejected_requests, request_throughput_rps]
files of calibrate: [calibration.json]
files of capacity: [capacity.json, resolved.yaml]
files of compare: [comparison.csv, comparison.json]
files of predict: [kv-events.jsonl, prediction.json, requests.jsonl, resolved.yaml, telemetry-lifecycle.jsonl,
  telemetry-requests.jsonl, telemetry-samples.jsonl]
files of recommend: [recommendation.csv, recommendation.json, recommendations]
kv-events.jsonl: [at_ms, data, dp_rank, event_id, role, tier, worker_id]
kv-events.jsonl.data: [cleared, stored]
kv-events.jsonl.data.stored: [blocks, parent_hash, session_id, start_position]
kv-events.jsonl.data.stored.blocks: [block_hash, tokens_hash]
prediction.json: [agentic_graph, agentic_input_format, agentic_lanes, agentic_lifecycle_digest,
  agentic_lifecycle_event_count, agentic_model_projection, agentic_play_outcomes, agentic_qualification,
  classes, committed_prefill_tokens, completed_requests, completed_trajectories, decode_gpus_per_worker,
  decode_worker_seconds, details, dollars_per_hour, dollars_per_million_output_tokens, dollars_per_million_tokens,
  duration_ms, encoder, encoder_gpus, encoder_latency_ms, encoder_memory_gib, explanation,
  faults, first_admission_gpu_reused_ratio, first_admission_host_reused_ratio, first_admission_prefix_cache_reused_ratio,
  first_admission_storage_reused_ratio, format_version, gpu_hours, incomplete_trajectories,
  input_throughput_tok_s, intervals, kv_cache_precision, kv_efficiency_score, kv_eviction_policy,
  max_e2e_latency_ms, max_itl_ms, max_output_token_throughput_per_user, max_tpot_ms, max_trajectory_e2e_latency_ms,
  max_ttft_ms, max_ttst_ms, mean_e2e_latency_ms, mean_gpus, mean_itl_ms, mean_output_token_throughput_per_user,
  mean_tpot_ms, mean_trajectory_e2e_latency_ms, mean_ttft_ms, mean_ttst_ms, median_e2e_latency_ms,
  median_itl_ms, median_output_token_throughput_per_user, median_tpot_ms, median_trajectory_e2e_latency_ms,
  median_ttft_ms, median_ttst_ms, memory_diagnostics, metadata, min_e2e_latency_ms, min_itl_ms,
  min_output_token_throughput_per_user, min_tpot_ms, min_trajectory_e2e_latency_ms, min_ttft_ms,
  min_ttst_ms, num_e2e_latency_samples, num_requests, num_tpot_samples, num_ttft_samples,
  output_throughput_tok_s, overloaded, p50_trajectory_e2e_latency_ms, p75_e2e_latency_ms,
  p75_itl_ms, p75_output_token_throughput_per_user, p75_tpot_ms, p75_trajectory_e2e_latency_ms,
  p75_ttft_ms, p75_ttst_ms, p90_e2e_latency_ms, p90_itl_ms, p90_output_token_throughput_per_user,
  p90_tpot_ms, p90_trajectory_e2e_latency_ms, p90_ttft_ms, p90_ttst_ms, p95_e2e_latency_ms,
  p95_itl_ms, p95_output_token_throughput_per_user, p95_tpot_ms, p95_trajectory_e2e_latency_ms,
  p95_ttft_ms, p95_ttst_ms, p99_e2e_latency_ms, p99_itl_ms, p99_output_token_throughput_per_user,
  p99_tpot_ms, p99_trajectory_e2e_latency_ms, p99_ttft_ms, p99_ttst_ms, per_request, performance_diagnostics,
  planner, power_coverage, power_diagnostics, power_w, prediction_provenance, prefill_gpus_per_worker,
  prefill_worker_seconds, prefix_cache_reused_ratio, processed_output_tokens_per_s, processed_tokens,
  processed_tokens_per_s, rejected_requests, request_throughput_rps, router, slo, slo_met,
  std_e2e_latency_ms, std_itl_ms, std_output_token_throughput_per_user, std_tpot_ms, std_trajectory_e2e_latency_ms,
  std_ttft_ms, std_ttst_ms, summary, telemetry, total_gpus, total_input_tokens, total_output_tokens,
  total_throughput_tok_s, total_trajectories, trace, wall_time_ms, warnings]
prediction.json.agentic_graph: [block_size, graph_digest, node_count, play_count, source,
  source_models]
prediction.json.agentic_graph.source: [digest, format]
prediction.json.agentic_model_projection: [policy, source_models, target_model]
prediction.json.agentic_play_outcomes: [causal_terminal_ms, play_id, settled_at_ms, status]
prediction.json.classes: [completed_requests, max_e2e_latency_ms, max_tpot_ms, max_ttft_ms,
  mean_e2e_latency_ms, mean_tpot_ms, mean_ttft_ms, median_e2e_latency_ms, median_tpot_ms,
  median_ttft_ms, min_e2e_latency_ms, min_tpot_ms, min_ttft_ms, name, num_requests, output_throughput_tok_s,
  p75_e2e_latency_ms, p75_tpot_ms, p75_ttft_ms, p90_e2e_latency_ms, p90_tpot_ms, p90_ttft_ms,
  p95_e2e_latency_ms, p95_tpot_ms, p95_ttft_ms, p99_e2e_latency_ms, p99_tpot_ms, p99_ttft_ms,
  rejected_requests, request_throughput_rps, router, std_e2e_latency_ms, std_tpot_ms, std_ttft_ms]
prediction.json.classes.router: [best_available_overlap_ratio, max_queue_wait_ms, mean_queue_wait_ms,
  median_queue_wait_ms, min_queue_wait_ms, overlap_regret_ratio, p75_queue_wait_ms, p90_queue_wait_ms,
  p95_queue_wait_ms, p99_queue_wait_ms, queued_requests, selected_overlap_ratio, shed_requests,
  std_queue_wait_ms]
prediction.json.details: [schema_version, sections, skipped]
prediction.json.details.sections: [memory, summary, time]
prediction.json.details.sections.memory: [roles, scope, status]
prediction.json.details.sections.memory.roles: [aggregated, decode, prefill]
prediction.json.details.sections.memory.roles.aggregated: [estimated_num_gpu_blocks, kv_size_per_token_bytes,
  kvcache_quant_mode, memory_breakdown, scheduler_block_size_tokens, scope, source, stage,
  status, tolerance_adjusted, total_gpu_capacity_bytes, total_kv_size_bytes, total_kv_size_tokens]
prediction.json.details.sections.memory.roles.aggregated.memory_breakdown: [activations_bytes,
  comm_overhead_bytes, cuda_graph_reserved_bytes, reserved_bytes, runtime_overhead_bytes,
  weights_bytes]
prediction.json.details.sections.memory.roles.decode: [estimated_num_gpu_blocks, kv_size_per_token_bytes,
  kvcache_quant_mode, memory_breakdown, scheduler_block_size_tokens, scope, source, stage,
  status, tolerance_adjusted, total_gpu_capacity_bytes, total_kv_size_bytes, total_kv_size_tokens]
prediction.json.details.sections.memory.roles.decode.memory_breakdown: [activations_bytes,
  comm_overhead_bytes, cuda_graph_reserved_bytes, reserved_bytes, runtime_overhead_bytes,
  weights_bytes]
prediction.json.details.sections.memory.roles.prefill: [estimated_num_gpu_blocks, kv_size_per_token_bytes,
  kvcache_quant_mode, memory_breakdown, scheduler_block_size_tokens, scope, source, stage,
  status, tolerance_adjusted, total_gpu_capacity_bytes, total_kv_size_bytes, total_kv_size_tokens]
prediction.json.details.sections.memory.roles.prefill.memory_breakdown: [activations_bytes,
  comm_overhead_bytes, cuda_graph_reserved_bytes, reserved_bytes, runtime_overhead_bytes,
  weights_bytes]
prediction.json.details.sections.summary: [metrics, scope, status]
prediction.json.details.sections.time: [diagnostics, latency_unit, scope, serving_metrics,
  status, typical_passes]
prediction.json.details.sections.time.diagnostics: [latency_unit, phases, scope, status, unavailable_reason]
prediction.json.details.sections.time.serving_metrics: [max_e2e_latency_ms, max_itl_ms, max_tpot_ms,
  max_ttft_ms, max_ttst_ms, mean_e2e_latency_ms, mean_itl_ms, mean_tpot_ms, mean_ttft_ms,
  mean_ttst_ms, median_e2e_latency_ms, median_itl_ms, median_tpot_ms, median_ttft_ms, median_ttst_ms,
  min_e2e_latency_ms, min_itl_ms, min_tpot_ms, min_ttft_ms, min_ttst_ms, p75_e2e_latency_ms,
  p75_itl_ms, p75_tpot_ms, p75_ttft_ms, p75_ttst_ms, p90_e2e_latency_ms, p90_itl_ms, p90_tpot_ms,
  p90_ttft_ms, p90_ttst_ms, p95_e2e_latency_ms, p95_itl_ms, p95_tpot_ms, p95_ttft_ms, p95_ttst_ms,
  p99_e2e_latency_ms, p99_itl_ms, p99_tpot_ms, p99_ttft_ms, p99_ttst_ms, std_e2e_latency_ms,
  std_itl_ms, std_tpot_ms, std_ttft_ms, std_ttst_ms]
prediction.json.details.sections.time.typical_passes: [decode, prefill]
prediction.json.details.sections.time.typical_passes.decode: [context_tokens, latency_ms,
  terms_ms, tokens]
prediction.json.details.sections.time.typical_passes.decode.terms_ms: [activations, decode_attention,
  gemms, kernel_floors, logits_and_sampling]
prediction.json.details.sections.time.typical_passes.prefill: [context_tokens, latency_ms,
  terms_ms, tokens]
prediction.json.details.sections.time.typical_passes.prefill.terms_ms: [activations, gemms,
  host, kernel_floors, logits_and_sampling, prefill_attention]
prediction.json.details.skipped: [energy, source]
prediction.json.encoder: [batch_size, system, tp, visual_tokens, workers]
prediction.json.explanation: [baseline, cannot_run, causes, latency, no_help, remedies, tails,
  verdict]
prediction.json.explanation.baseline: [gpus, p99_e2e_latency_ms, p99_tpot_ms, p99_ttft_ms,
  rejected_requests, sla_attainment, slo_met]
prediction.json.explanation.causes: [cause, label, mean_ms, pool, share]
prediction.json.explanation.no_help: [cause, change, extra_gpus, flags, gpus, improvement,
  p99_e2e_latency_ms, p99_tpot_ms, p99_ttft_ms, rejected_requests, set, sla_attainment, slo_met]
prediction.json.explanation.remedies: [cause, change, extra_gpus, flags, gpus, improvement,
  p99_e2e_latency_ms, p99_tpot_ms, p99_ttft_ms, rejected_requests, set, sla_attainment, slo_met]
prediction.json.explanation.tails: [e2e_latency, tpot, ttft]
prediction.json.explanation.tails.e2e_latency: [arrived, causes, mean_ms, p99_ms, requests,
  workers]
prediction.json.explanation.tails.e2e_latency.arrived: [from_ms, requests, to_ms]
prediction.json.explanation.tails.e2e_latency.causes: [cause, label, mean_ms, pool, share]
prediction.json.explanation.tails.e2e_latency.workers: [pool, requests, worker]
prediction.json.explanation.tails.tpot: [arrived, causes, mean_ms, p99_ms, requests, workers]
prediction.json.explanation.tails.tpot.arrived: [from_ms, requests, to_ms]
prediction.json.explanation.tails.tpot.causes: [cause, label, mean_ms, pool, share]
prediction.json.explanation.tails.tpot.workers: [pool, requests, worker]
prediction.json.explanation.tails.ttft: [arrived, causes, mean_ms, p99_ms, requests, workers]
prediction.json.explanation.tails.ttft.arrived: [from_ms, requests, to_ms]
prediction.json.explanation.tails.ttft.causes: [cause, label, mean_ms, pool, share]
prediction.json.explanation.tails.ttft.workers: [pool, requests, worker]
prediction.json.faults: [down_worker_seconds, failed_requests, interrupted_requests, retries,
  slowed_worker_seconds, worker_losses]
prediction.json.intervals: [mean_tpot_ms, mean_ttft_ms]
prediction.json.kv_cache_precision: [aggregated, decode, prefill]
prediction.json.kv_cache_precision.aggregated: [dtype, source]
prediction.json.kv_cache_precision.decode: [dtype, source]
prediction.json.kv_cache_precision.prefill: [dtype, source]
prediction.json.memory_diagnostics: [aggregated, decode, prefill]
prediction.json.memory_diagnostics.aggregated: [estimated_num_gpu_blocks, kv_size_per_token_bytes,
  kvcache_quant_mode, memory_breakdown, scheduler_block_size_tokens, scope, source, stage,
  status, tolerance_adjusted, total_gpu_capacity_bytes, total_kv_size_bytes, total_kv_size_tokens]
prediction.json.memory_diagnostics.aggregated.memory_breakdown: [activations_bytes, comm_overhead_bytes,
  cuda_graph_reserved_bytes, reserved_bytes, runtime_overhead_bytes, weights_bytes]
prediction.json.memory_diagnostics.decode: [estimated_num_gpu_blocks, kv_size_per_token_bytes,
  kvcache_quant_mode, memory_breakdown, scheduler_block_size_tokens, scope, source, stage,
  status, tolerance_adjusted, total_gpu_capacity_bytes, total_kv_size_bytes, total_kv_size_tokens]
prediction.json.memory_diagnostics.decode.memory_breakdown: [activations_bytes, comm_overhead_bytes,
  cuda_graph_reserved_bytes, reserved_bytes, runtime_overhead_bytes, weights_bytes]
prediction.json.memory_diagnostics.prefill: [estimated_num_gpu_blocks, kv_size_per_token_bytes,
  kvcache_quant_mode, memory_breakdown, scheduler_block_size_tokens, scope, source, stage,
  status, tolerance_adjusted, total_gpu_capacity_bytes, total_kv_size_bytes, total_kv_size_tokens]
prediction.json.memory_diagnostics.prefill.memory_breakdown: [activations_bytes, comm_overhead_bytes,
  cuda_graph_reserved_bytes, reserved_bytes, runtime_overhead_bytes, weights_bytes]
prediction.json.metadata: [encoder, language_gpus, total_gpus]
prediction.json.metadata.encoder: [batch_size, system, tp, visual_tokens, workers]
prediction.json.performance_diagnostics: [latency_unit, phases, scope, status, unavailable_reason]
prediction.json.planner: [html_report_path, lifecycle_operations, metadata, scaling_events,
  ticks, total_ticks]
prediction.json.planner.lifecycle_operations: [at_s, component, state, worker_id]
prediction.json.planner.metadata: [load_predictor, target]
prediction.json.planner.ticks: [at_s, component, decided_by, from_count, kv_usage, queued_prefill_tokens,
  to_count]
prediction.json.power_diagnostics: [coverage_gate, energy_unit, latency_unit, phases, power_coverage,
  power_w, power_w_unit, publication_status, schema_version, scope, unavailable_reason]
prediction.json.prediction_provenance: [aggregated, decode, prefill]
prediction.json.prediction_provenance.aggregated: [data_identity, data_version, data_version_unavailable_reason,
  estimator, timing_source]
prediction.json.prediction_provenance.decode: [data_identity, data_version, data_version_unavailable_reason,
  estimator, timing_source]
prediction.json.prediction_provenance.prefill: [data_identity, data_version, data_version_unavailable_reason,
  estimator, timing_source]
prediction.json.router: [best_available_overlap_ratio, malformed_hints, max_queue_wait_ms,
  mean_queue_wait_ms, median_queue_wait_ms, min_queue_wait_ms, overlap_regret_ratio, p75_queue_wait_ms,
  p90_queue_wait_ms, p95_queue_wait_ms, p99_queue_wait_ms, policy, queued_requests, requests_by_worker,
  selected_overlap_ratio, shed_requests, std_queue_wait_ms]
prediction.json.router.requests_by_worker: [aggregated]
prediction.json.slo: [bound_ms, holds, limit, reached_ms]
prediction.json.summary: [committed_prefill_tokens, completed_requests, decode_gpus_per_worker,
  decode_worker_seconds, duration_ms, encoder, encoder_gpus, encoder_latency_ms, encoder_memory_gib,
  first_admission_prefix_cache_reused_ratio, gpu_hours, input_throughput_tok_s, intervals,
  kv_cache_precision, kv_eviction_policy, max_e2e_latency_ms, max_itl_ms, max_output_token_throughput_per_user,
  max_tpot_ms, max_ttft_ms, max_ttst_ms, mean_e2e_latency_ms, mean_itl_ms, mean_output_token_throughput_per_user,
  mean_tpot_ms, mean_ttft_ms, mean_ttst_ms, median_e2e_latency_ms, median_itl_ms, median_output_token_throughput_per_user,
  median_tpot_ms, median_ttft_ms, median_ttst_ms, min_e2e_latency_ms, min_itl_ms, min_output_token_throughput_per_user,
  min_tpot_ms, min_ttft_ms, min_ttst_ms, num_e2e_latency_samples, num_requests, num_tpot_samples,
  num_ttft_samples, output_throughput_tok_s, overloaded, p75_e2e_latency_ms, p75_itl_ms, p75_output_token_throughput_per_user,
  p75_tpot_ms, p75_ttft_ms, p75_ttst_ms, p90_e2e_latency_ms, p90_itl_ms, p90_output_token_throughput_per_user,
  p90_tpot_ms, p90_ttft_ms, p90_ttst_ms, p95_e2e_latency_ms, p95_itl_ms, p95_output_token_throughput_per_user,
  p95_tpot_ms, p95_ttft_ms, p95_ttst_ms, p99_e2e_latency_ms, p99_itl_ms, p99_output_token_throughput_per_user,
  p99_tpot_ms, p99_ttft_ms, p99_ttst_ms, power_coverage, power_w, prediction_provenance, prefill_gpus_per_worker,
  prefill_worker_seconds, prefix_cache_reused_ratio, processed_output_tokens_per_s, processed_tokens,
  processed_tokens_per_s, rejected_requests, request_throughput_rps, std_e2e_latency_ms, std_itl_ms,
  std_output_token_throughput_per_user, std_tpot_ms, std_ttft_ms, std_ttst_ms, total_gpus,
  total_input_tokens, total_output_tokens, total_throughput_tok_s, wall_time_ms, warnings]
prediction.json.summary.encoder: [batch_size, system, tp, visual_tokens, workers]
prediction.json.summary.intervals: [mean_tpot_ms, mean_ttft_ms]
prediction.json.summary.kv_cache_precision: [aggregated]
prediction.json.summary.kv_cache_precision.aggregated: [dtype, source]
prediction.json.summary.prediction_provenance: [aggregated]
prediction.json.summary.prediction_provenance.aggregated: [data_identity, data_version, data_version_unavailable_reason,
  estimator, timing_source]
prediction.json.telemetry: [artifacts, clock, clock_origin_ms, completion_status, phase_boundaries,
  profile_start_ms, record_counts, sample_interval_ms, schema, units]
prediction.json.telemetry.artifacts: [lifecycle, requests, samples]
prediction.json.telemetry.phase_boundaries: [completion_status, end_ms, phase, start_ms]
prediction.json.telemetry.record_counts: [lifecycle, requests, samples]
prediction.json.telemetry.units: [cache_blocks, cache_bytes, cache_usage, durations, timestamps,
  tokens, traffic_duration]
prediction.json.trace: [columns, formats, requests, requests_per_second, skipped_rows, span_ms,
  time_unit]
profile: [arrivals, columns, formats, input_tokens, output_tokens, plays, requests, reuse,
  sessions, skipped_rows, spawned_sessions, think_time_ms, time_unit, turns, warnings]
profile.arrivals: [gap_cv, peaks, requests_per_second, span_ms]
profile.arrivals.peaks: [requests_per_second, window_seconds]
profile.input_tokens: [max, mean, min, p50, p75, p90, p95, p99, std]
profile.output_tokens: [max, mean, min, p50, p75, p90, p95, p99, std]
profile.reuse: [block_size, ceiling, curve, distinct_tokens, kv_bytes_per_token, needs]
profile.reuse.curve: [cache_bytes, cache_tokens, hit_rate]
profile.reuse.needs: [cache_bytes, cache_tokens, share_of_ceiling]
profile.think_time_ms: [max, mean, min, p50, p75, p90, p95, p99, std]
profile.turns: [max, mean, min, p50, p75, p90, p95, p99, std]
recommendation.csv: [candidate_id, config_json, is_pareto, is_top_n, metrics_json, objectives_json,
  power_coverage, power_source, power_w, prediction_config_json, provenance_json, reason,
  reason_category, schema_version, score, status, used_gpus]
recommendation.json: [candidate_retention, candidates, counts, format_version, headroom, interrupted,
  launch_commands, model, provenance, schema_version, score_label, slo, space, target, timing,
  traffic, verdict, views, warnings]
recommendation.json.candidates: [candidate_id, close, config, layout, metrics, mode, objectives,
  prediction_config, provenance, reason, reason_category, score, settings, slo_reached_ms,
  status, used_gpus]
recommendation.json.candidates.metrics: [committed_prefill_tokens, completed_requests, decode_gpus_per_worker,
  decode_worker_seconds, dollars_per_hour, dollars_per_million_output_tokens, dollars_per_million_tokens,
  duration_ms, first_admission_prefix_cache_reused_ratio, gpu_hours, input_throughput_tok_s,
  max_e2e_latency_ms, max_itl_ms, max_output_token_throughput_per_user, max_tpot_ms, max_ttft_ms,
  max_ttst_ms, mean_e2e_latency_ms, mean_itl_ms, mean_output_token_throughput_per_user, mean_tpot_ms,
  mean_ttft_ms, mean_ttst_ms, median_e2e_latency_ms, median_itl_ms, median_output_token_throughput_per_user,
  median_tpot_ms, median_ttft_ms, median_ttst_ms, min_e2e_latency_ms, min_itl_ms, min_output_token_throughput_per_user,
  min_tpot_ms, min_ttft_ms, min_ttst_ms, num_e2e_latency_samples, num_requests, num_tpot_samples,
  num_ttft_samples, output_throughput_tok_s, p75_e2e_latency_ms, p75_itl_ms, p75_output_token_throughput_per_user,
  p75_tpot_ms, p75_ttft_ms, p75_ttst_ms, p90_e2e_latency_ms, p90_itl_ms, p90_output_token_throughput_per_user,
  p90_tpot_ms, p90_ttft_ms, p90_ttst_ms, p95_e2e_latency_ms, p95_itl_ms, p95_output_token_throughput_per_user,
  p95_tpot_ms, p95_ttft_ms, p95_ttst_ms, p99_e2e_latency_ms, p99_itl_ms, p99_output_token_throughput_per_user,
  p99_tpot_ms, p99_ttft_ms, p99_ttst_ms, power_coverage, power_w, prefill_gpus_per_worker,
  prefill_worker_seconds, prefix_cache_reused_ratio, processed_output_tokens_per_s, processed_tokens,
  processed_tokens_per_s, rejected_requests, request_throughput_rps, std_e2e_latency_ms, std_itl_ms,
  std_output_token_throughput_per_user, std_tpot_ms, std_ttft_ms, std_ttst_ms, total_input_tokens,
  total_output_tokens, total_throughput_tok_s, wall_time_ms]
recommendation.json.candidates.provenance: [backend, backend_version, hardware, model, objective,
  operations, performance_data, power, runner_metadata, sla, topology, workload]
recommendation.json.counts: [cache_hits, evaluated, failed, feasible, infeasible, resource_limited,
  timed_out, unsupported]
recommendation.json.provenance: [config, created_at, implementation, implementation_version,
  input_fingerprint, run_id, search_strategy]
recommendation.json.slo: [bound_ms, limit, name]
recommendation.json.space: [full_runs, max_gpus, ruled_out, short_runs, size]
recommendation.json.views: [pareto_front, top_n]
requests.jsonl: [admission_count, admission_history, agentic, arrival_time_ms, causes_ns,
  decode_admit_ms, decode_reused_input_tokens, decode_route_overlap_tokens, decode_worker_idx,
  destination_activated_ms, destination_reserved_ms, dispatched_at_ms, e2e_latency_ms, encoder_ready_ms,
  first_admission_g1_reused_input_tokens, first_admission_host_reused_input_tokens, first_admission_reused_input_tokens,
  first_admit_ms, first_token_ms, input_length, itl_ms, last_token_ms, output_length, play_id,
  policy_class, prefill_admit_ms, prefill_route_overlap_tokens, prefill_worker_idx, pressure_record_ordinals,
  readmission_count, rejection_reason, request_id, requested_output_length, retried_at_ms,
  reused_input_tokens, routing_history, session_id, source_held_ms, source_released_ms, terminal_status,
  terminal_time_ms, ttft_ms, ttst_ms, turn_index, uuid]
requests.jsonl.admission_history: [admission_ordinal, at_ms, g1_reused_input_tokens, host_reused_input_tokens,
  is_readmission, pool, pool_admission_ordinal, reused_input_tokens]
requests.jsonl.agentic: [conversation_id, lineage, play_id, request_id, root_id]
requests.jsonl.agentic.lineage: [root_conversation_id, schema]
requests.jsonl.causes_ns: [e2e_latency, ttft]
requests.jsonl.causes_ns.e2e_latency: [front_end, others_prefill, own_decode, own_prefill,
  queue]
requests.jsonl.causes_ns.ttft: [front_end, others_prefill, own_prefill, queue]
requests.jsonl.routing_history: [best_available_overlap_blocks, dp_rank, logical_worker_id,
  outcome, overlap_regret_blocks, placement_replica_id, pool, queue_entered_at_ms, queue_wait_ms,
  released_at_ms, reported_overlap_tokens, scheduler_id, selected_overlap_blocks]
telemetry-lifecycle.jsonl: [agentic, at_ms, event, ordinal, phase, play_id, request_id, request_uuid,
  schema, status]
telemetry-lifecycle.jsonl.agentic: [conversation_id, lineage, play_id, request_id, root_id]
telemetry-lifecycle.jsonl.agentic.lineage: [root_conversation_id, schema]
telemetry-requests.jsonl: [admission_count, admission_history, agentic, agentic_phase, arrival_time_ms,
  decode_admit_ms, decode_reused_input_tokens, decode_route_overlap_tokens, decode_worker_idx,
  destination_activated_ms, destination_reserved_ms, dispatched_at_ms, e2e_latency_ms, encoder_ready_ms,
  first_admission_g1_reused_input_tokens, first_admission_host_reused_input_tokens, first_admission_reused_input_tokens,
  first_admit_ms, first_token_ms, input_length, itl_ms, last_token_ms, output_length, phase,
  play_id, policy_class, prefill_admit_ms, prefill_route_overlap_tokens, prefill_worker_idx,
  pressure_record_ordinals, readmission_count, rejection_reason, request_id, requested_output_length,
  retried_at_ms, reused_input_tokens, routing_history, session_id, source_held_ms, source_released_ms,
  terminal_status, terminal_time_ms, ttft_ms, ttst_ms, turn_index, uuid]
telemetry-requests.jsonl.admission_history: [admission_ordinal, at_ms, g1_reused_input_tokens,
  host_reused_input_tokens, is_readmission, pool, pool_admission_ordinal, reused_input_tokens]
telemetry-requests.jsonl.agentic: [conversation_id, lineage, play_id, request_id, root_id]
telemetry-requests.jsonl.agentic.lineage: [root_conversation_id, schema]
telemetry-requests.jsonl.routing_history: [best_available_overlap_blocks, dp_rank, logical_worker_id,
  outcome, overlap_regret_blocks, placement_replica_id, pool, queue_entered_at_ms, queue_wait_ms,
  released_at_ms, reported_overlap_tokens, scheduler_id, selected_overlap_blocks]
telemetry-samples.jsonl: [active_decode_ids, active_prefill_ids, decode_interval_metrics,
  decode_scheduler_metrics, down_decode_ids, draining_decode_ids, draining_prefill_ids, host_caches,
  interval_start_ms, kind, phase, prefill_interval_metrics, prefill_scheduler_metrics, router_pending_decode_requests,
  router_pending_prefill_requests, sample_ordinal, sampled_at_ms, starting_decode_ids, starting_prefill_ids,
  traffic]
telemetry-samples.jsonl.decode_interval_metrics: [cache_hit_tokens, cache_total_tokens, native_prefix_cache_lookup,
  preemptions]
telemetry-samples.jsonl.decode_interval_metrics.native_prefix_cache_lookup: [matched_tokens,
  queried_tokens, query_count]
telemetry-samples.jsonl.decode_scheduler_metrics: [active_blocks, active_cache_usage, dp_rank,
  inactive_blocks, physical_cache_usage, running_requests, total_blocks, waiting_requests,
  worker_id]
telemetry-samples.jsonl.host_caches: [capacity_blocks, capacity_bytes, dp_rank, resident_blocks,
  resident_bytes, role, scope, used_blocks, used_bytes, worker_id]
telemetry-samples.jsonl.prefill_interval_metrics: [cache_hit_tokens, cache_total_tokens, native_prefix_cache_lookup,
  preemptions]
telemetry-samples.jsonl.prefill_interval_metrics.native_prefix_cache_lookup: [matched_tokens,
  queried_tokens, query_count]
telemetry-samples.jsonl.prefill_scheduler_metrics: [active_blocks, active_cache_usage, dp_rank,
  inactive_blocks, physical_cache_usage, running_requests, total_blocks, waiting_requests,
  worker_id]
telemetry-samples.jsonl.traffic: [accept_length_forward_count, arriving_requests, avg_accept_length,
  avg_isl, avg_itl_ms, avg_osl, avg_router_kv_hit_rate, avg_ttft_ms, committed_prefill_tokens,
  completed_requests, delivered_output_tokens, duration_s, first_admission, itl_count, router_kv_hit_rate_count,
  ttft_count]
telemetry-samples.jsonl.traffic.first_admission: [hbm_reused_tokens, host_reused_tokens, input_tokens,
  requests, uncached_tokens]
