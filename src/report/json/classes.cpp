#include <nlohmann/json.hpp>

#include "report/json/sections.h"

namespace servecast::report {
namespace {

Json sla_json(const Sla& sla) {
  Json json;
  if (sla.ttft_ms) json["ttft_ms"] = *sla.ttft_ms;
  if (sla.itl_ms) json["itl_ms"] = *sla.itl_ms;
  if (sla.e2e_ms) json["e2e_ms"] = *sla.e2e_ms;
  return json;
}

Json class_json(const ClassSummary& members, const Summary& run) {
  const auto rate = [&](double amount) {
    return run.completed > 0 ? Json(run.per_second(amount)) : Json();
  };
  Json json;
  json["num_requests"] = members.requests;
  json["completed_requests"] = members.completed;
  json["rejected_requests"] = members.rejected;
  json["request_throughput_rps"] = rate(members.completed);
  json["output_throughput_tok_s"] = rate(members.output_tokens);
  add_distribution(json, "ttft_ms", members.ttft_ms, members.completed > 0);
  add_distribution(json, "tpot_ms", members.tpot_ms, members.completed > 0);
  add_distribution(json, "e2e_latency_ms", members.e2e_latency_ms, members.completed > 0);
  if (!members.goodput) return json;
  json["goodput_completed_requests"] = members.goodput->requests;
  json["goodput_request_throughput_rps"] = rate(members.goodput->requests);
  json["goodput_output_throughput_tok_s"] = rate(members.goodput->output_tokens);
  return json;
}

}  // namespace

void add_classes(Json& json, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  for (std::size_t i = 0; i < summary.classes.size(); ++i) {
    Json& entry = json["classes"].emplace_back(class_json(summary.classes[i], summary));
    entry["name"] = prediction.setup.classes[i].name;
    if (const std::optional<Sla>& sla = prediction.setup.sla_of(i + 1))
      entry["sla"] = sla_json(*sla);
  }
}

}  // namespace servecast::report
