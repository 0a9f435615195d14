#include <nlohmann/json.hpp>

#include "report/json/sections.h"
#include "report/operator_log.h"
#include "report/skipped_details.h"

namespace servecast::report {
namespace {

using timing::OperatorTime;

Json watts_json(const std::optional<double>& watts) { return watts ? Json(*watts) : Json(); }

/// AISimulate's word, which does not tell borrowed from measured.
std::string_view source_of(const timing::Cost& cost) {
  if (origin_of(cost) == "modelled") return "empirical";
  return cost.modelled_ms > 0 ? "mixed" : "silicon";
}

Json time_json(std::string_view name, const OperatorTime& time) {
  Json json{{"name", name},
            {"latency_ms", time.cost.ms},
            {"source", source_of(time.cost)},
            {"origin", origin_of(time.cost)},
            {"borrowed_latency_ms", time.cost.borrowed_ms},
            {"modelled_latency_ms", time.cost.modelled_ms},
            {"sol", nullptr},
            {"sol_unavailable_reason", nullptr}};
  if (time.name == timing::kDrafterOperator) {
    json["sol_unavailable_reason"] = "the drafter is timed whole, by the fitted model";
  } else {
    json["sol"] = {{"latency_ms", time.bound_ms},
                   {"math_ms", time.bound.math_ms},
                   {"memory_ms", time.bound.memory_ms}};
  }
  return json;
}

Json energy_json(const timing::Cost& cost) {
  Json json{{"latency_ms", cost.ms},
            {"covered_latency_ms", cost.powered_ms},
            {"power_coverage", power_coverage(cost)}};
  if (cost.energy_wms > 0) json["energy_wms"] = cost.energy_wms;
  return json;
}

Json named_energy_json(std::string_view name, const timing::Cost& cost) {
  Json json = energy_json(cost);
  json["name"] = name;
  json["source"] = source_of(cost);
  const std::string_view origin = origin_of(cost);
  json["source_kind"] = origin == "borrowed" ? "transferred" : origin;
  if (cost.energy_wms <= 0) json["source_kind"] = "missing";
  return json;
}

void add_watts(Json& json, const timing::Cost& cost) {
  json["power_w"] = watts_json(watts_of(cost));
  json["publication_status"] = watts_of(cost) ? "available" : "withheld";
}

Json phase_energy_json(const PhaseTimes& phase) {
  Json json = named_energy_json(phase.name, phase.sum.cost);
  add_watts(json, phase.sum.cost);
  for (const OperatorTime& time : phase.operators) {
    Json one = named_energy_json(full_name(time), time.cost);
    one["status"] = time.cost.energy_wms > 0 ? "available" : "missing";
    if (time.cost.energy_wms > 0) {
      one["energy_contribution"] = time.cost.energy_wms / phase.sum.cost.energy_wms;
    } else {
      one["uncovered_reason"] = "its power was not measured";
    }
    json["operations"].push_back(std::move(one));
  }
  return json;
}

}  // namespace

void add_power(Json& json, const Prediction& prediction) {
  json["power_w"] = nullptr;
  json["power_coverage"] = nullptr;
  const auto power = prediction.operators ? prediction.operators->power() : std::nullopt;
  if (!power) return;
  json["power_w"] = watts_json(power->watts);
  json["power_coverage"] = power->coverage;
  const std::int64_t tokens = prediction.summary.output_tokens;
  json["energy_joules"] = power->watts ? Json(power->joules) : Json();
  json["joules_per_output_token"] =
      power->watts && tokens > 0 ? Json(power->joules / tokens) : Json();
}

Json power_diagnostics(const Prediction& prediction) {
  Json json{{"schema_version", "1.0"},
            {"scope", "active_forward_pass_per_gpu"},
            {"coverage_gate", OperatorLog::kLeastCoverage},
            {"energy_unit", "W-ms"},
            {"latency_unit", "ms"},
            {"power_w_unit", "W"},
            {"phases", Json::array()}};
  if (!prediction.operators || !prediction.operators->power()) {
    json.update({{"publication_status", "unsupported"},
                 {"unavailable_reason", kNoEnergy},
                 {"power_w", nullptr},
                 {"power_coverage", nullptr}});
    return json;
  }
  timing::Cost sum;
  for (const PhaseTimes& phase : phase_times(*prediction.operators)) {
    json["phases"].push_back(phase_energy_json(phase));
    sum = sum + phase.sum.cost;
  }
  json.update(energy_json(sum));
  add_watts(json, sum);
  if (sum.ms == 0) json["publication_status"] = "not_observed";
  return json;
}

Json performance_diagnostics(const Prediction& prediction) {
  Json json{{"scope", "accumulated_active_forward_pass_per_gpu"},
            {"status", "not_observed"},
            {"latency_unit", "ms"},
            {"phases", Json::array()}};
  if (!prediction.operators) {
    json["unavailable_reason"] = kNoOperatorTimes;
    return json;
  }
  for (const PhaseTimes& phase : phase_times(*prediction.operators)) {
    json["status"] = "available";
    Json& phase_json = json["phases"].emplace_back(time_json(phase.name, phase.sum));
    for (const OperatorTime& time : phase.operators) {
      Json& one = phase_json["operations"].emplace_back(time_json(full_name(time), time));
      one["latency_to_sol_ratio"] = time.bound_ms > 0 ? Json(time.cost.ms / time.bound_ms) : Json();
      one["fallbacks"] = Json::array();
      one["tables"] = time.tables;
    }
  }
  return json;
}

}  // namespace servecast::report
