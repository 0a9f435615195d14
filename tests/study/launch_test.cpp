#include "study/launch/launch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <regex>
#include <set>
#include <string>
#include <vector>

#include "config/field.h"
#include "config/load.h"
#include "study/launch/no_flag.h"

namespace servecast::study {
namespace {

using Settings = std::vector<std::string>;

/// One run of two requests in Weka's format.
std::string agent_trace() {
  const std::string path = ::testing::TempDir() + "servecast-launch-agents.json";
  std::ofstream(path) << R"({"id": "a", "models": ["m"], "block_size": 16, "hash_id_scope": "local",
    "requests": [{"t": 0, "type": "n", "model": "m", "in": 16, "out": 2, "hash_ids": [1]},
                 {"t": 9, "type": "n", "model": "m", "in": 32, "out": 2, "hash_ids": [1, 2]}]})";
  return path;
}

/// Between them they give a value to every key that has a flag. `W.` is the aggregated worker.
std::vector<Settings> scenarios() {
  const std::string drafter =
      "engine.speculation={kind: draft_model, num_speculative_tokens: 2, "
      "draft_model_path: Qwen/Qwen3-8B, expected_accepted_tokens: 1}";
  const std::string trace = "traffic.source.paths=" + agent_trace();
  return {
      {"W.kv_cache.host_offload.size=8GiB", "W.hardware=h200", drafter,
       "engine.kvcache_quant_mode=fp8", "evaluation.sla={ttft_ms: 900, itl_ms: 20}"},
      {"W.kv_cache={capacity: {type: fixed, blocks: 900}, host_offload: {num_host_blocks: 2000}}",
       "evaluation.sla.e2e_ms=9000", "engine.gemm_quant_mode=fp8"},
      {"W.kv_cache={block_size: 16, bytes_per_token: 100, capacity: {type: fixed, bytes: 1e7}}"},
      {"engine.model=moonshotai/Kimi-K3", "engine.hardware=b300",
       "W.kv_cache={prefix_match_unit: 16, state_cache: {mamba_cache_dtype: float32, "
       "indexer_cache_dtype: auto}}"},
      {"engine.model=Qwen/Qwen3-VL-32B-Instruct", "traffic.source.images={height: 64, width: 64}"},
      {"engine.backend=sglang", "W.kv_cache.hicache.size=8GiB", "W.host_loop=true",
       "engine.tokenization.base_ms=1", "engine.detokenization.base_ms=1"},
      {"engine.backend=sglang", "W.kv_cache.hicache.num_host_blocks=900000"},
      {"engine.backend=sglang", "engine.mode=disaggregated"},
      {"engine.backend=trtllm"},
      {"engine.backend=trtllm", "engine.model=Qwen/Qwen3-30B-A3B",
       "W.parallelism={tensor: 1, attention_data: 2}", "W.scheduler.enable_balance=true"},
      {"traffic.source.input_distribution.stddev=9", "traffic.source.output_distribution.stddev=9",
       "traffic.load={type: gamma, cv: 2, requests_per_second: 1}"},
      {"router={policy: kv_router, predicted_ttl_seconds: 5, session_affinity: {ttl_seconds: 9}, "
       "prefill_busy_threshold_frac: 1, queue_policy: wspt, active_decode_blocks_threshold: 0.9, "
       "active_prefill_tokens_threshold: 9000, active_prefill_tokens_threshold_frac: 2}"},
      {"router={policy: kv_router, use_kv_events: false, approximate_cache_policy: ttl}"},
      {"router.policy=cache_aware", "W.parallelism.replicas=2"},
      {"traffic.classes=[{name: a}, {name: b}]"},
      {"traffic.source.session.turns=2", "traffic.load={type: poisson, sessions_per_second: 1}"},
      {trace, "traffic.stop.max_virtual_time_seconds=9"},
      {trace,
       "traffic.load={agentic_lanes: 1, agentic_snapshot: {seed: 1}, "
       "agentic_profile: {duration_seconds: 9}}"},
  };
}

std::set<std::string> keys_with_flags() {
  const std::regex role(R"(^engine\.workers\.(aggregated|prefill|decode)\.)");
  std::set<std::string> keys;
  for (const Settings& settings : scenarios()) {
    config::Inputs inputs{.flags = {{"model", "Qwen/Qwen3-32B"}, {"hardware", "h200"}}};
    for (const std::string& setting : settings)
      inputs.overrides.push_back(
          setting.starts_with("W.") ? "engine.workers.aggregated" + setting.substr(1) : setting);
    SCOPED_TRACE(::testing::PrintToString(settings));
    const config::Scenario scenario = config::load_scenario(inputs);
    for (const LaunchTarget target : {LaunchTarget::kScript, LaunchTarget::kDynamo})
      for (const std::string& key : write_launch(scenario, target).keys)
        keys.insert(std::regex_replace(key, role, ""));
  }
  return keys;
}

TEST(Launch, EveryKeyHasAFlagOrAReasonWhyNot) {
  const std::set<std::string> written = keys_with_flags();
  std::vector<std::string> forgotten;
  for (const config::Section& section : config::sections()) {
    const std::string prefix(section.prefix == config::kRolePrefix ? "" : section.prefix);
    for (const config::Field& field : section.fields) {
      const std::string key = prefix + std::string(field.path);
      if (field.support == config::Field::Support::kBuilt && !written.contains(key) &&
          !launch::why_no_flag(key))
        forgotten.push_back(key);
    }
  }
  EXPECT_THAT(forgotten, ::testing::IsEmpty())
      << "Give each a flag, and a value in scenarios(); or name it in study/launch/no_flag.cpp";
}

}  // namespace
}  // namespace servecast::study
