#include "study/launch/no_flag.h"

#include <algorithm>
#include <array>

#include "config/field.h"

namespace servecast::study::launch {
namespace {

struct Group {
  std::string_view why;
  std::string_view starts;  // of keys, separated by spaces
};

// The first group that matches counts.
constexpr auto kGroups = std::to_array<Group>({
    {kNotASetting,
     "engine.rules engine.defaults engine.estimation_mode timing.estimation_mode execution. "
     "optimization optimizer evaluation.slo evaluation.gpu_price "
     "engine.calibration engine.speculation.seed traffic.source.skip_bad_rows"},
    {kNotASetting,
     "engine.backend_version engine.database_mode engine.fallback_policy engine.systems_path "
     "engine.enable_shared_layer engine.strict_provenance timing.database_mode "
     "timing.fallback_policy timing.systems_paths"},
    {"it names a kernel of the operator tables; choose the same with the engine's own flag",
     "engine.attention_backend timing.attention_backend engine.moe_backend "
     "engine.moe_kernel_source"},
    // Loading turns these into other keys.
    {kNotASetting,
     "engine.nextn engine.speculation.params. engine.speculation.expected_accepted_tokens "
     "traffic.stop.requests_per_load_unit traffic.stop.sessions_per_load_unit"},
    {"assumed; it follows from the model and the traffic",
     "engine.speculation.acceptance_rates engine.kv_transfer.bytes_per_token "
     "kv_cache.bytes_per_token kv_cache.state_cache.bytes_per_request "
     "kv_cache.capacity.cuda_graph_reserved_bytes"},
    {"assumed; it follows from the machines",
     "timing.type timing.prefill_ms timing.decode_ms engine.kv_transfer.bandwidth_gb_per_second "
     "scheduler.scheduler_select_time_ms engine.tokenization.base_ms engine.tokenization.per_ "
     "engine.detokenization.base_ms engine.detokenization.per_ frontend. host_profile. "
     "kv_cache.host_offload.d2h_ kv_cache.host_offload.h2d_ kv_cache.host_offload.shared_ "
     "kv_cache.host_offload.latency_ kv_cache.hicache.d2h_ kv_cache.hicache.h2d_ "
     "kv_cache.hicache.shared_ kv_cache.hicache.latency_"},
    {"serve a checkpoint in this format",
     "engine.gemm_quant_mode engine.moe_quant_mode timing.gemm_quant_mode timing.moe_quant_mode"},
    {"the engine chooses",
     "engine.fmha_quant_mode engine.comm_quant_mode timing.fmha_quant_mode timing.comm_quant_mode "
     "engine.kv_transfer.timing_mode vision.cache_mib"},
    {"it takes a cache service beside the engine",
     "kv_cache.host_offload.scope kv_cache.hicache.scope"},
    {"add your storage, with SGLang's --hicache-storage-backend or vLLM's secondary_tiers",
     "kv_cache.g3_offload. kv_cache.kvcr"},
    {"AIPerf reads it from a file, with --request-rate-series", "traffic.load.rate_schedule"},
    {kNotASetting, "router.seed"},
    {"assumed; it follows from the machines", "router.kv_event_lag_ms"},
    {"for Dynamo, write it in a file for --router-policy-config",
     "router.policy_classes router.default_policy_class router.decode_busy_threshold_frac "
     "router.slo_ttft_ms router.controlled_delay router.request_queue_limit_ router.raw_isl_token_ "
     "router.cached_token_"},
    {"for Dynamo, add --router-prefill-load-model ais and its --ais- flags",
     "router.prefill_load_model"},
    {"none of these routers has it",
     "router.thompson router.hints router.session_affinity.scope "
     "router.session_affinity.max_sessions"},
    {"assumed; it follows from the machines", "faults startup_seconds"},
    {"for Dynamo, add --migration-limit", "router.max_retries router.resume_streams"},
    {"these files start a fixed number of workers; for Dynamo, add its Planner", "planner."},
    {"these servers encode images themselves", "engine.workers.encoder."},
    {"no engine separates attention from FFN", "engine.afd."},
    {"AIPerf has no such option",
     "traffic.source.time_unit traffic.source.session.shared_prefix_ratio "
     "traffic.source.session.prefix_groups traffic.source.images.identity "
     "traffic.source.images.min_pixels traffic.source.images.max_pixels "
     "traffic.load.agentic_snapshot.initial_selections traffic.load.agentic_snapshot.corpus_cursor "
     "traffic.load.agentic_warmup traffic.load.agentic_profile.cancel_drain_seconds "
     "traffic.source.nested_timestamp_basis traffic.source.client traffic.source.chat_template"},
});

}  // namespace

std::optional<std::string_view> why_no_flag(std::string_view key) {
  for (const Group& group : kGroups)
    if (std::ranges::any_of(config::split(group.starts),
                            [&](std::string_view start) { return key.starts_with(start); }))
      return group.why;
  return std::nullopt;
}

}  // namespace servecast::study::launch
