#include "report/explain/explanation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/explain/wording.h"
#include "report/json/sections.h"

namespace servecast::report {
namespace {

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

/// A whole number unless a planner makes it a mean.
Json gpus_json(double gpus) {
  const std::int64_t tenths = std::llround(10 * gpus);
  return tenths % 10 == 0 ? Json(tenths / 10) : Json(tenths / 10.0);
}

Json causes_json(const Tail& tail, const Setup& setup) {
  Json causes = Json::array();
  for (const Tail::Part& part : tail.causes) {
    causes.push_back({{"cause", names_of(part.cause).key},
                      {"label", names_of(part.cause).label},
                      {"mean_ms", part.mean_ms},
                      {"share", part.share},
                      {"pool", setup.roles.at(part.pool).name()}});
  }
  return causes;
}

Json tail_json(const Tail& tail, const Explanation& explanation, const Setup& setup) {
  Json workers = Json::array();
  for (const Tail::Worker& worker : tail.workers) {
    workers.push_back({{"pool", setup.roles.at(tail.pool).name()},
                       {"worker", worker.index},
                       {"requests", worker.requests}});
    if (worker.slowdown > 1) workers.back()["slowdown"] = worker.slowdown;
  }
  return {{"requests", tail.requests},
          {"p99_ms", or_null(explanation.attained.p99_of(tail.latency))},
          {"mean_ms", tail.mean_ms},
          {"causes", causes_json(tail, setup)},
          {"arrived",
           {{"from_ms", tail.from_ms}, {"to_ms", tail.to_ms}, {"requests", tail.requests_then}}},
          {"workers", std::move(workers)}};
}

Json attained_json(const Attained& attained) {
  Json json = {{"gpus", gpus_json(attained.gpus)},
               {"rejected_requests", attained.rejected},
               {"sla_attainment", or_null(attained.sla_share)}};
  if (attained.of_limits > 0) json["slo_met"] = attained.holds_limits();
  for (const LatencyName& name : kLatencies)
    json[fmt::format("p99_{}_ms", name.key)] = or_null(attained.p99_of(name.latency));
  return json;
}

Json remedies_json(const std::vector<Remedy>& remedies, const Attained& baseline) {
  Json list = Json::array();
  for (const Remedy& remedy : remedies) {
    Json& json = list.emplace_back(attained_json(remedy.attained));
    json["change"] = remedy.change;
    json["cause"] = names_of(remedy.cause).key;
    json["flags"] = fmt::to_string(fmt::join(remedy.flags, " "));
    json["set"] = remedy.settings;
    json["improvement"] = remedy.improvement;
    json["extra_gpus"] = gpus_json(remedy.attained.gpus - baseline.gpus);
  }
  return list;
}

}  // namespace

void add_explanation(Json& json, const Prediction& prediction) {
  if (!prediction.explanation) return;
  const Explanation& explanation = *prediction.explanation;
  Json tails;
  for (const Tail& tail : explanation.tails)
    tails[std::string(names_of(tail.latency).key)] = tail_json(tail, explanation, prediction.setup);
  Json failed = Json::array();
  for (const FailedRemedy& remedy : explanation.failed)
    failed.push_back({{"change", remedy.change}, {"error", remedy.error}});
  json["explanation"] = {{"verdict", verdict(explanation)},
                         {"latency", names_of(explanation.focus().latency).key},
                         {"causes", causes_json(explanation.focus(), prediction.setup)},
                         {"tails", std::move(tails)},
                         {"baseline", attained_json(explanation.attained)},
                         {"remedies", remedies_json(explanation.remedies, explanation.attained)},
                         {"no_help", remedies_json(explanation.no_help, explanation.attained)},
                         {"cannot_run", std::move(failed)}};
}

}  // namespace servecast::report
