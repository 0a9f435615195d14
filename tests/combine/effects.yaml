# A key is expected to change what happens to the requests, unless it is listed here.

# It changes only this member of prediction.json.
figures:
  evaluation.sla.ttft_ms: goodput_completed_requests
  evaluation.sla.itl_ms: goodput_completed_requests
  evaluation.sla.e2e_ms: goodput_completed_requests
  traffic.classes.sla.ttft_ms: goodput_completed_requests
  traffic.classes.sla.itl_ms: goodput_completed_requests
  traffic.classes.sla.e2e_ms: goodput_completed_requests
  evaluation.slo: slo_met
  evaluation.gpu_price: dollars_per_million_tokens
  router.enable_session_prefix_index: session_held_blocks
  engine.workers.ROLE.kv_cache.state_cache.indexer_cache_dtype: kv_bytes_per_token
  traffic.load.agentic_profile.cancel_drain_seconds: cancel_drain_deadline_ms

# It states or demands something, and a run of which that is not true is refused.
checks:
  engine.afd.combined_with_pd:
  engine.strict_provenance:
  engine.fallback_policy:
  engine.workers.ROLE.timing.fallback_policy:
  engine.workers.ROLE.kv_cache.capacity.type:
  engine.workers.ROLE.frontend.measured_for:
  engine.workers.encoder.frontend.measured_for:
  router.policy_classes.name:
  router.thompson_nat.infrastructure.block_size:
  router.thompson_nat.infrastructure.min_workers:
  traffic.source.skip_bad_rows:

# It is accepted for the sake of AISimulate's files, and a warning says that it does nothing.
warnings:
  engine.transfer_policy:
  engine.estimator_config:
  engine.workers.ROLE.timing.transfer_policy:
  engine.workers.ROLE.timing.estimator_config:
  engine.workers.encoder.backend_version:
  execution.resources.initialization_timeout_seconds:
  execution.resources.shutdown_timeout_seconds:

# It acts on something other than a prediction.
tested_by:
  router.thompson_nat.debug.traces_enabled: e2e/test_routing.py::test_the_bandit_traces_to_the_folder_that_it_is_given
  router.thompson_nat.debug.trace_dir: e2e/test_routing.py::test_the_bandit_traces_to_the_folder_that_it_is_given
  router.thompson_nat.debug.buffer_size: e2e/test_routing.py::test_the_bandit_traces_to_the_folder_that_it_is_given
  execution.resources.cpu_limit: combine/resources_test.cpp::CpuLimitSetsTheThreads
  execution.resources.memory_limit_gb: combine/resources_test.cpp::EachMemoryKeyCanStopARun
  execution.resources.reserve_memory_gb: combine/resources_test.cpp::EachMemoryKeyCanStopARun
  execution.resources.reserve_memory_fraction: combine/resources_test.cpp::EachMemoryKeyCanStopARun
  execution.resources.available_memory_fraction: combine/resources_test.cpp::EachMemoryKeyCanStopARun
  optimization.target: &search e2e/test_search_keys.py::test_a_key_alone_changes_the_search
  optimization.hardware: *search
  optimization.strict_sla: *search
  optimization.constraints.max_candidate_gpus: *search
  optimization.constraints.min_candidate_gpus: *search
  optimization.constraints.min_goodput_rps: *search
  optimization.constraints.metrics.metric: *search
  optimization.constraints.metrics.operator: *search
  optimization.constraints.metrics.threshold: *search
  optimizer.algorithm: *search
  optimizer.max_trials: *search
  optimizer.parallelism: *search
  optimizer.candidate_timeout_seconds: *search
  optimizer.seed: *search
