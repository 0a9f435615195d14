#include <nlohmann/json.hpp>

#include "report/json/sections.h"
#include "report/routes.h"

namespace servecast::report {
namespace {

Json router_json(const RouterSummary& summary) {
  Json json;
  json["queued_requests"] = summary.queued;
  json["shed_requests"] = summary.shed;
  add_distribution(json, "queue_wait_ms", summary.queue_wait_ms, summary.queue_wait_ms.count > 0);
  const auto share = [&](double tokens) {
    return summary.prompt_tokens > 0 ? Json(tokens / summary.prompt_tokens) : Json();
  };
  json["selected_overlap_ratio"] = share(summary.selected_tokens);
  json["best_available_overlap_ratio"] = share(summary.best_tokens);
  json["overlap_regret_ratio"] = share(summary.best_tokens - summary.selected_tokens);
  return json;
}

}  // namespace

void add_router(Json& json, const Prediction& prediction) {
  const Setup& setup = prediction.setup;
  if (setup.router.empty()) return;
  const std::vector<RouterSummary> summaries = summarize_routes(setup, prediction.record);
  Json& router = json["router"] = router_json(summaries.front());
  router["policy"] = setup.router;
  router["malformed_hints"] = setup.malformed_hints;
  for (const Role& role : setup.roles)
    router["requests_by_worker"][role.name()] = requests_by_worker(role, prediction.record);
  for (std::size_t i = 1; i < summaries.size(); ++i)
    json["classes"][i - 1]["router"] = router_json(summaries[i]);
}

}  // namespace servecast::report
