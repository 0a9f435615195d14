#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "report/findings.h"
#include "report/json/sections.h"
#include "report/ttft_stages.h"

namespace servecast::report {
namespace {

/// A run without completions has no statistics or rates; zeros would read as results.
Json measured(const Summary& summary, double value) {
  return summary.completed > 0 ? Json(value) : Json();
}

void add_counts(Json& json, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  json["num_requests"] = summary.requests;
  json["completed_requests"] = summary.completed;
  json["rejected_requests"] = summary.rejected;
  json["num_ttft_samples"] = summary.ttft_ms.count;
  json["num_tpot_samples"] = summary.tpot_ms.count;
  json["num_e2e_latency_samples"] = summary.e2e_latency_ms.count;
  json["total_input_tokens"] = summary.input_tokens;
  json["total_output_tokens"] = summary.output_tokens;
  json["processed_tokens"] = summary.input_tokens + summary.output_tokens;
  json["committed_prefill_tokens"] = prediction.record.committed_prefill_tokens;
  json["prefix_cache_reused_ratio"] = summary.share_of_input(summary.reused_tokens);
  json["first_admission_prefix_cache_reused_ratio"] =
      summary.share_of_input(summary.first_reused_tokens);
}

void add_rates(Json& json, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  const auto rate = [&](double amount) { return measured(summary, summary.per_second(amount)); };
  const auto wall_rate = [&](double amount) {
    const double wall_s = prediction.wall_time_ms / 1000;
    return measured(summary, wall_s > 0 ? amount / wall_s : 0);
  };
  const std::int64_t tokens = summary.input_tokens + summary.output_tokens;
  json["duration_ms"] = summary.duration_ms;
  json["request_throughput_rps"] = rate(summary.completed);
  json["input_throughput_tok_s"] = rate(summary.input_tokens);
  json["output_throughput_tok_s"] = rate(summary.output_tokens);
  json["total_throughput_tok_s"] = rate(tokens);
  json["wall_time_ms"] = prediction.wall_time_ms;
  json["processed_tokens_per_s"] = wall_rate(tokens);
  json["processed_output_tokens_per_s"] = wall_rate(summary.output_tokens);
  if (!summary.goodput) return;
  json["goodput_completed_requests"] = summary.goodput->requests;
  json["goodput_request_throughput_rps"] = rate(summary.goodput->requests);
  json["goodput_output_throughput_tok_s"] = rate(summary.goodput->output_tokens);
}

void add_provenance(Json& json, const Role& role) {
  const bool fitted = role.estimator == "fitted";
  Json& provenance = json["prediction_provenance"][role.name()];
  provenance["estimator"] = role.estimator;
  provenance["timing_source"] = fitted ? "fitted" : "configured";
  provenance["data_version"] = nullptr;
  provenance["data_version_unavailable_reason"] = "this timing reads no measured operator tables";
  if (fitted || role.operators) provenance["data_identity"] = nullptr;
  if (role.operators) provenance["timing_source"] = "operators";
  if (role.data_version.empty()) return;
  provenance["data_version"] = role.data_version;
  provenance["data_version_unavailable_reason"] = nullptr;
}

void add_roles(Json& json, const Prediction& prediction) {
  json["prefill_gpus_per_worker"] = 0;
  json["prefill_worker_seconds"] = 0.0;
  for (const Role& role : prediction.setup.roles) {
    const std::string pool = role.kind == Role::Kind::kPrefill ? "prefill" : "decode";
    json[pool + "_gpus_per_worker"] = role.gpus_per_worker;
    json[pool + "_worker_seconds"] = worker_seconds(role, prediction.record);
    add_provenance(json, role);
    if (const std::optional<StateCacheSize>& state = role.state_cache) {
      Json& size = json["state_cache"][role.name()];
      size["source"] = state->source;
      size["bytes_per_request"] = state->bytes_per_request;
      size["allocated_bytes_per_request"] =
          state->state_blocks * state->block_size * state->kv_bytes_per_token;
      size["state_blocks"] = state->state_blocks;
      size["block_size"] = state->block_size;
      size["kv_bytes_per_token"] = state->kv_bytes_per_token;
    }
    if (!role.memory) continue;
    Json& precision = json["kv_cache_precision"][role.name()];
    precision["dtype"] = role.memory->kv_dtype;
    precision["source"] = role.memory->kv_dtype_source;
  }
  json["gpu_hours"] = prediction.summary.gpu_hours;
  json["kv_eviction_policy"] = prediction.setup.eviction_policy;
  add_power(json, prediction);
}

void add_topology(Json& json, const Prediction& prediction) {
  const Setup& setup = prediction.setup;
  for (const TtftStage& stage : ttft_stages(prediction.record))
    json[fmt::format("mean_{}_ms", stage.name)] = stage.mean_ms;
  if (setup.splits_ffn) {
    const Summary& summary = prediction.summary;
    json["num_total_gpus"] = setup.total_gpus();
    json["error_rate"] = static_cast<double>(summary.rejected) / summary.requests;
  }
  if (!setup.encoders) return;
  const EncoderPool& pool = *setup.encoders;
  json["total_gpus"] = setup.total_gpus();
  json["encoder_gpus"] = pool.gpus();
  json["encoder_latency_ms"] = pool.batch_ms;
  json["encoder_memory_gib"] = pool.weights_gib;
  json["encoder"] = {{"system", pool.hardware},
                     {"workers", pool.replicas},
                     {"tp", pool.tensor},
                     {"batch_size", pool.batch_size},
                     {"visual_tokens", pool.visual_tokens}};
}

void add_cautions(Json& json, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  json["overloaded"] = summary.overload.has_value();
  json["warnings"] = warnings(prediction);
  if (!prediction.valid()) {
    json["prediction_status"] = "invalid";
    json["stop_reason"] = "no_completed_requests";
    json["diagnostic"] = why_invalid(prediction);
  }
  const std::optional<Trust::Factors>& factors = prediction.setup.trust.factors;
  if (!factors) return;
  const auto around = [&](double mean, const Interval& factor) {
    return prediction.valid() ? Json(std::array{mean * factor.low, mean * factor.high}) : Json();
  };
  json["intervals"]["mean_ttft_ms"] = around(summary.ttft_ms.mean, factors->ttft);
  json["intervals"]["mean_tpot_ms"] = around(summary.tpot_ms.mean, factors->tpot);
}

}  // namespace

void add_distribution(Json& json, std::string_view metric, const Distribution& samples,
                      bool is_measured) {
  const auto add = [&](std::string_view statistic, double value) {
    json[fmt::format("{}_{}", statistic, metric)] = is_measured ? Json(value) : Json();
  };
  add("mean", samples.mean);
  add("min", samples.min);
  add("max", samples.max);
  add("std", samples.std);
  add("median", samples.median());
  for (std::size_t i = 1; i < kPercentiles.size(); ++i)
    add(fmt::format("p{}", kPercentiles.at(i)), samples.percentiles.at(i));
}

Json latencies(const Summary& summary) {
  Json json;
  add_distribution(json, "ttft_ms", summary.ttft_ms, summary.completed > 0);
  add_distribution(json, "ttst_ms", summary.ttst_ms, summary.completed > 0);
  add_distribution(json, "tpot_ms", summary.tpot_ms, summary.completed > 0);
  add_distribution(json, "itl_ms", summary.itl_ms, summary.completed > 0);
  add_distribution(json, "e2e_latency_ms", summary.e2e_latency_ms, summary.completed > 0);
  return json;
}

Json summary_json(const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  Json json = latencies(summary);
  add_distribution(json, "output_token_throughput_per_user", summary.user_throughput,
                   prediction.valid());
  for (const auto add :
       {add_counts, add_rates, add_roles, add_topology, add_tiers, add_trace, add_classes,
        add_router, add_planner, add_faults, add_agents, add_limits, add_cautions})
    add(json, prediction);
  return json;
}

}  // namespace servecast::report
