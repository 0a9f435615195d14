#include "study/search/results.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <ranges>
#include <utility>

#include "base/random.h"
#include "config/yaml.h"
#include "study/html/pages.h"
#include "study/runs/results.h"
#include "study/save.h"
#include "study/search/answer.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;

constexpr const char* kSchemaVersion = "1.1";

struct Renamed {
  std::string_view name;  // AISimulate's
  std::string_view key;
};

constexpr auto kEngineKnobs = std::to_array<Renamed>({
    {"model_name", "engine.model"},
    {"hardware_sku", "engine.hardware"},
    {"backend", "engine.backend"},
    {"context_length", "engine.context_length"},
    {"concurrency", "traffic.load.concurrency"},
    {"gemm_quant_mode", "engine.gemm_quant_mode"},
    {"moe_quant_mode", "engine.moe_quant_mode"},
    {"kvcache_quant_mode", "engine.kvcache_quant_mode"},
    {"fmha_quant_mode", "engine.fmha_quant_mode"},
    {"comm_quant_mode", "engine.comm_quant_mode"},
});
constexpr auto kLayoutKnobs = std::to_array<Renamed>({
    {"tp", "parallelism.tensor"},
    {"pp", "parallelism.pipeline"},
    {"attention_dp", "parallelism.attention_data"},
    {"moe_tp", "parallelism.moe_tensor"},
    {"moe_ep", "parallelism.moe_expert"},
    {"replicas", "parallelism.replicas"},
});
constexpr auto kRoleKnobs = std::to_array<Renamed>({
    {"max_num_batched_tokens", "scheduler.max_batched_tokens"},
    {"max_num_seqs", "scheduler.max_sequences"},
    {"block_size", "kv_cache.block_size"},
    {"gpu_memory_utilization", "kv_cache.capacity.memory_fraction"},
    {"num_gpu_blocks", "kv_cache.capacity.blocks"},
    {"enable_prefix_caching", "kv_cache.prefix_caching"},
    {"native_host_offload", "kv_cache.host_offload"},
    {"timing_model", "timing"},
});

Value at(const Value& document, std::string_view key) {
  const Value* found = document.find_path(key);
  return found ? *found : Value{};
}

Value text_or_null(const std::string& text) {
  return text.empty() ? Value{} : Value::of_text(text);
}

void sort_keys(Value& value) {
  if (value.is_map() && !std::ranges::is_sorted(value.items, {}, &Value::key))
    std::ranges::sort(value.items, {}, &Value::key);
  for (Value& item : value.items) sort_keys(item);
}

std::string id_of(std::size_t index) { return fmt::format("candidate-{:06}", index + 1); }

Value flat_knobs(const Recommendation& recommendation, const Candidate& candidate) {
  Value knobs = Value::map();
  const auto copy = [&](const Value& from, const std::string& prefix, const auto& names) {
    for (const Renamed& knob : names)
      knobs.set(prefix + std::string(knob.name), at(from, knob.key));
  };
  copy(candidate.configuration, "", kEngineKnobs);
  const bool is_split = candidate.setup.roles.size() > 1;
  std::string mode = candidate.mode == "aggregated" ? "agg" : "disagg";
  if (candidate.mode == "afd") mode = is_split ? "afd+pd" : "afd";
  knobs.set("deployment_mode", Value::of_text(mode));
  knobs.set("used_gpus", Value::of_integer(candidate.gpus));
  knobs.set("gpu_budget", Value::of_integer(recommendation.coverage.max_gpus));
  knobs.set("min_gpu_budget",
            at(recommendation.written, "optimization.constraints.min_candidate_gpus"));
  for (const report::Role& role : candidate.setup.roles) {
    const Value* pool =
        candidate.configuration.find_path(fmt::format("engine.workers.{}", role.name()));
    const std::string prefix = is_split ? fmt::format("{}_", role.name()) : "";
    copy(*pool, prefix, kLayoutKnobs);
    copy(*pool, is_split ? prefix : "agg_", kRoleKnobs);
  }
  return knobs;
}

/// Only timing from measured tables has these.
void add_power(const Candidate& candidate, Value& mapping) {
  for (const char* key : {"power_coverage", "power_w"})
    mapping.set(key, number_or_null(candidate.outcome.metrics.find(key)));
}

Value provenance_of_power(const Candidate& candidate) {
  const Metrics& metrics = candidate.outcome.metrics;
  if (!metrics.find("power_coverage")) return {};
  Value power = Value::map();
  add_power(candidate, power);
  power.set("publication_status",
            Value::of_text(metrics.find("power_w") ? "reported" : "withheld"));
  power.set("source", Value::of_text("runner_reported"));
  return power;
}

Value provenance_of(const Recommendation& recommendation, const Candidate& candidate) {
  Value provenance = Value::map();
  for (const std::string name : {"model", "hardware", "backend"})
    provenance.set(name, at(candidate.configuration, "engine." + name));
  provenance.set("topology", Value::of_text(candidate.workers));
  provenance.set("workload", at(candidate.configuration, "traffic"));
  provenance.set("objective", Value::of_text(recommendation.target));
  provenance.set("sla", at(candidate.configuration, "evaluation.sla"));
  provenance.set("performance_data", Value::list());
  provenance.set("operations", Value::list());
  provenance.set("power", provenance_of_power(candidate));
  for (const char* unknown : {"backend_version", "runner_metadata"}) provenance.set(unknown, {});
  return provenance;
}

Value objectives_of(const Recommendation& recommendation, const Candidate& candidate) {
  if (!recommendation.is_pareto() || !candidate.is_feasible()) return {};
  Value objectives = Value::map();
  objectives.set("throughput_per_gpu", Value::of_number(candidate.score));
  objectives.set("throughput_per_user", Value::of_number(candidate.per_user));
  return objectives;
}

Value row_of(const Recommendation& recommendation, std::size_t index) {
  const Candidate& candidate = recommendation.candidates[index];
  Value metrics = to_value(candidate.outcome.metrics);
  if (!metrics.items.empty()) add_power(candidate, metrics);
  Value row = Value::map();
  row.set("candidate_id", Value::of_text(id_of(index)));
  row.set("close", Value::of_bool(candidate.is_close));
  row.set("config", flat_knobs(recommendation, candidate));
  row.set("layout", Value::of_text(candidate.layout()));
  row.set("metrics", std::move(metrics));
  row.set("mode", Value::of_text(candidate.mode));
  row.set("objectives", objectives_of(recommendation, candidate));
  row.set("prediction_config", candidate.configuration);
  row.set("provenance", provenance_of(recommendation, candidate));
  row.set("reason", text_or_null(candidate.reason));
  row.set("reason_category", text_or_null(candidate.category));
  row.set("score", candidate.is_feasible() ? Value::of_number(candidate.score) : Value{});
  row.set("settings", list_of(candidate.settings));
  row.set("slo_reached_ms", to_value(candidate.outcome.reached_ms));
  row.set("status", Value::of_text(candidate.status));
  row.set("used_gpus", Value::of_integer(candidate.gpus));
  sort_keys(row);
  return row;
}

Value rows_of(const Recommendation& recommendation) {
  Value rows = Value::list();
  for (std::size_t i = 0; i < recommendation.candidates.size(); ++i)
    rows.items.push_back(row_of(recommendation, i));
  return rows;
}

Value counts_of(const Coverage& coverage) {
  Value counts = Value::map();
  std::int64_t evaluated = 0;
  for (const std::string status :
       {"feasible", "infeasible", "timed_out", "failed", "unsupported", "resource_limited"}) {
    const auto found = coverage.by_status.find(status);
    const std::int64_t count = found == coverage.by_status.end() ? 0 : found->second;
    counts.set(status, Value::of_integer(count));
    if (status != "unsupported" && status != "resource_limited") evaluated += count;
  }
  counts.set("evaluated", Value::of_integer(evaluated));
  counts.set("cache_hits", Value::of_integer(coverage.repeats));
  return counts;
}

Value space_of(const Coverage& coverage) {
  Value space = Value::map();
  space.set("size", Value::of_number(coverage.size));
  space.set("max_gpus", Value::of_integer(coverage.max_gpus));
  space.set("full_runs", Value::of_integer(coverage.full_runs));
  space.set("short_runs", Value::of_integer(coverage.short_runs));
  Value& reasons = space.set("ruled_out", Value::list());
  for (const auto& [reason, count] : ruled_out(coverage)) {
    Value& entry = reasons.items.emplace_back(Value::map());
    entry.set("count", Value::of_number(count));
    entry.set("reason", Value::of_text(reason));
  }
  return space;
}

Value provenance_of(const Recommendation& recommendation) {
  const auto now = std::chrono::system_clock::now();
  const std::string fingerprint =
      fmt::format("{:016x}", RandomStream(0, to_json(recommendation.written)).bits());
  const bool is_exhaustive = recommendation.algorithm == config::Algorithm::kExhaustive;
  Value provenance = Value::map();
  provenance.set("config", recommendation.written);
  provenance.set("created_at", Value::of_text(fmt::format(
                                   "{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(now))));
  provenance.set("implementation", Value::of_text("servecast"));
  provenance.set("implementation_version", Value::of_text(SERVECAST_VERSION));
  provenance.set("input_fingerprint", Value::of_text("splitmix64:" + fingerprint));
  provenance.set("run_id", Value::of_text(fmt::format("{}-{:x}", fingerprint,
                                                      now.time_since_epoch().count())));
  provenance.set("search_strategy",
                 Value::of_text(is_exhaustive ? "exhaustive" : "optimizer_guided"));
  return provenance;
}

Value document_of(const Recommendation& recommendation, Value rows) {
  const Coverage& coverage = recommendation.coverage;
  Value ids = Value::list();
  for (const std::size_t index : recommendation.selected)
    ids.items.push_back(Value::of_text(id_of(index)));
  const Candidate* shown = featured(recommendation);
  const report::Setup& setup = shown ? shown->setup : report::Setup{};
  Value json = Value::map();
  json.set("candidate_retention",
           Value::of_text(std::ssize(rows.items) < coverage.full_runs ? "best" : "all"));
  json.set("counts", counts_of(coverage));
  json.set("format_version", Value::of_integer(kRecommendationFormatVersion));
  json.set("headroom", number_or_null(recommendation.headroom_factor));
  json.set("interrupted", Value::of_bool(recommendation.interrupted));
  json.set("launch_commands", text_or_null(recommendation.launch_commands));
  json.set("model", Value::of_text(setup.model));
  json.set("provenance", provenance_of(recommendation));
  json.set("schema_version", Value::of_text(kSchemaVersion));
  json.set("score_label", Value::of_text(recommendation.score_label));
  json.set("slo", to_value(std::span(recommendation.limits)));
  json.set("space", space_of(coverage));
  json.set("target", Value::of_text(recommendation.target));
  json.set("timing", Value::of_text(describe_trust(setup.trust)));
  json.set("traffic", Value::of_text(setup.traffic));
  json.set("verdict", Value::of_text(recommendation.selected.empty() ? why_nothing(recommendation)
                                                                     : verdict(recommendation)));
  json.set_path("views.pareto_front", recommendation.is_pareto() ? ids : Value::list());
  json.set_path("views.top_n", recommendation.is_pareto() ? Value::list() : ids);
  json.set("warnings", list_of(warnings(recommendation)));
  json.set("candidates", std::move(rows));
  sort_keys(json);
  return json;
}

std::string table_of(const Recommendation& recommendation, const Value& rows) {
  std::string text =
      "schema_version,candidate_id,status,reason_category,reason,used_gpus,score,power_w,"
      "power_coverage,power_source,config_json,prediction_config_json,metrics_json,objectives_json,"
      "provenance_json,is_top_n,is_pareto\n";
  for (std::size_t i = 0; i < rows.items.size(); ++i) {
    const Value& row = rows.items[i];
    std::vector<Value> cells = {Value::of_text(kSchemaVersion)};
    for (const std::string_view key :
         {"candidate_id", "status", "reason_category", "reason", "used_gpus", "score"})
      cells.push_back(*row.find(key));
    for (const char* key : {"metrics.power_w", "metrics.power_coverage", "provenance.power.source"})
      cells.push_back(at(row, key));
    for (const char* key : {"config", "prediction_config", "metrics", "objectives", "provenance"})
      cells.push_back(Value::of_text(to_json(*row.find(key))));
    const bool is_selected = std::ranges::count(recommendation.selected, i) > 0;
    for (const bool is_front : {false, true})
      cells.push_back(
          Value::of_text(is_selected && recommendation.is_pareto() == is_front ? "True" : "False"));
    text += csv_row(cells);
  }
  return text;
}

}  // namespace

std::string recommendation_json(const Recommendation& recommendation) {
  return to_json(document_of(recommendation, rows_of(recommendation)), /*indented=*/true) + '\n';
}

std::string ranking_json(const Recommendation& recommendation, const std::string& folder) {
  Value ranking = Value::list();
  for (const std::size_t index : recommendation.selected) {
    const Candidate& candidate = recommendation.candidates[index];
    const std::size_t rank = ranking.items.size();
    const bool is_saved = !folder.empty() && rank < io::kMaxNumberedFiles;
    Value& entry = ranking.items.emplace_back(Value::map());
    entry.set("config_path",
              is_saved ? Value::of_text(std::filesystem::path(folder) / io::numbered_name(rank))
                       : Value{});
    entry.set("layout", Value::of_text(candidate.layout()));
    entry.set("objectives", objectives_of(recommendation, candidate));
    add_power(candidate, entry);
    entry.set("rank", Value::of_integer(rank + 1));
    entry.set("score", Value::of_number(candidate.score));
    entry.set("used_gpus", Value::of_integer(candidate.gpus));
  }
  return to_json(ranking) + '\n';
}

void save(const Recommendation& recommendation, io::OutputFolder& folder, bool with_page) {
  const Value document = document_of(recommendation, rows_of(recommendation));
  folder.append("recommendation.csv", table_of(recommendation, *document.find("candidates")));
  folder.append("recommendation.json", to_json(document, /*indented=*/true) + '\n');
  for (const std::size_t index : recommendation.selected | std::views::take(io::kMaxNumberedFiles))
    folder.add_numbered(config::to_yaml(recommendation.candidates[index].configuration));
  if (with_page) {
    report::html::Document page = recommendation_page(document);
    page.answer = {};
    write_answer(recommendation, page.answer);
    write_document(page, result_file(folder, "report.html"));
  }
  folder.publish();
}

}  // namespace servecast::study
