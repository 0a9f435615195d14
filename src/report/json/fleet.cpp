#include "report/fleet.h"

#include <array>
#include <nlohmann/json.hpp>
#include <ranges>

#include "report/json/sections.h"

namespace servecast::report {
namespace {

using scaling::Decision;

/// Of the ticks of all pools.
constexpr std::size_t kMostListed = 50'000;

/// The keys that every item of a planner's lists has.
Json item_json(Time at, engine::Role role) {
  constexpr std::array kComponents = {"agg", "prefill", "decode"};
  return {{"at_s", to_ms(at) / 1000},
          {"component", kComponents.at(static_cast<std::size_t>(role))}};
}

Json counts_json(const Decision& decision) {
  Json json = item_json(decision.at, decision.role);
  json["from_count"] = decision.from;
  json["to_count"] = decision.to;
  return json;
}

Json tick_json(const Decision& decision) {
  constexpr std::array kWhys = {"steady",   "load",     "throughput",    "minimum",       "budget",
                                "starting", "draining", "not_reporting", "too_few_passes"};
  Json json = counts_json(decision);
  json["decided_by"] = kWhys.at(static_cast<std::size_t>(decision.why));
  json["kv_usage"] = decision.kv_usage;
  json["queued_prefill_tokens"] = decision.queued_prefill_tokens;
  if (decision.ttft_ms) json["estimated_ttft_ms"] = *decision.ttft_ms;
  if (decision.itl_ms) json["estimated_itl_ms"] = *decision.itl_ms;
  if (const std::optional<scaling::Demand>& demand = decision.forecast)
    json["forecast"] = {{"requests", demand->requests},
                        {"input_tokens", demand->input_tokens},
                        {"output_tokens", demand->output_tokens}};
  return json;
}

}  // namespace

void add_planner(Json& json, const Prediction& prediction) {
  const Setup& setup = prediction.setup;
  if (setup.planner_target.empty()) return;
  json["mean_gpus"] = prediction.summary.mean_gpus;
  Json& planner = json["planner"];
  planner["total_ticks"] = prediction.record.scaling.size() / setup.roles.size();
  planner["html_report_path"] = nullptr;
  planner["metadata"] = {
      {"target", setup.planner_target},
      {"load_predictor", setup.planner_predictor.empty() ? Json() : Json(setup.planner_predictor)}};
  Json& events = planner["scaling_events"] = Json::array();
  for (const Decision& decision : prediction.record.scaling) {
    if (decision.to == decision.from) continue;
    events.push_back(counts_json(decision));
    events.back()["reason"] = decision.to > decision.from ? "scale_up" : "scale_down";
  }
}

void add_planner_history(Json& planner, const Prediction& prediction) {
  constexpr std::array kStates = {"starting", "active", "draining", "down", "removed"};
  Json& ticks = planner["ticks"] = Json::array();
  for (const Decision& decision : prediction.record.scaling | std::views::take(kMostListed))
    ticks.push_back(tick_json(decision));
  Json& operations = planner["lifecycle_operations"] = Json::array();
  for (const cluster::WorkerChange& change : prediction.record.worker_changes) {
    if (change.state == change.before) continue;
    operations.push_back(item_json(change.at, change.role));
    operations.back()["worker_id"] = change.worker;
    operations.back()["state"] = kStates.at(static_cast<std::size_t>(change.state));
  }
}

void add_faults(Json& json, const Prediction& prediction) {
  if (!prediction.setup.has_faults) return;
  const FaultSummary summary = summarize_faults(prediction.record);
  json["faults"] = {{"worker_losses", summary.losses},
                    {"down_worker_seconds", summary.down_seconds},
                    {"slowed_worker_seconds", summary.slowed_seconds},
                    {"interrupted_requests", summary.interrupted},
                    {"retries", summary.retries},
                    {"failed_requests", summary.failed}};
}

}  // namespace servecast::report
