#include "study/router.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/spelling.h"
#include "study/hints/supply.h"
#include "workload/agents/graph.h"

namespace servecast::study {
namespace {

using config::RouterQueue;
using config::RouterQueuePolicy;
using config::Scenario;

routing::Settings::Class route_class(const Scenario& scenario, const ClassToRoute& kind) {
  const config::Router& keys = scenario.router;
  const std::vector<RouterQueue>& queues = keys.policy_classes;
  routing::Settings::Class route;
  if (!queues.empty()) {
    const auto queue = std::ranges::find(queues, kind.name, &RouterQueue::name);
    if (queue == queues.end())
      fail_usage("{} lacks {}, a class of the traffic; add it",
                 scenario.where("router.policy_classes"), printable(kind.name));
    route = {static_cast<std::uint16_t>(queue - queues.begin()), queue->slo_ttft_ms};
  }
  // The most specific limit holds.
  for (const auto& limit : {kind.ttft_ms, keys.queue.slo_ttft_ms, scenario.sla.ttft_ms})
    if (!route.slo_ttft_ms) route.slo_ttft_ms = limit;
  return route;
}

void check_nat(const Scenario& scenario, const cluster::PoolSettings& pool) {
  const config::ThompsonNat& keys = scenario.router.thompson_nat;
  if (keys.block_size && keys.block_size != pool.engine.block_size)
    fail_usage("{} must be the engine's, {}",
               scenario.where("router.thompson_nat.infrastructure.block_size"),
               pool.engine.block_size);
  if (const int ranks = pool.workers * pool.engine.attention_dp; keys.min_workers > ranks)
    fail_usage("{} is more than the {} that there are, so nothing would be routed",
               scenario.where("router.thompson_nat.infrastructure.min_workers"), ranks);
}

std::int64_t malformed_hints(const workload::Source& source) {
  if (const auto* agents = std::get_if<workload::AgentTraffic>(&source))
    return agents->graph->tags.malformed_hints();
  const auto* trace = std::get_if<std::shared_ptr<const workload::Trace>>(&source);
  return trace ? (*trace)->tags.malformed_hints() : 0;
}

}  // namespace

std::vector<routing::Settings::Class> route_classes(const Scenario& scenario,
                                                    std::span<const ClassToRoute> classes) {
  const config::Router& keys = scenario.router;
  const std::string usual = keys.default_policy_class.value_or(
      keys.policy_classes.empty() ? "" : keys.policy_classes.front().name);
  std::vector routes = {route_class(scenario, {usual})};
  for (const ClassToRoute& kind : classes) routes.push_back(route_class(scenario, kind));
  const auto has_deadline = [](const auto& route) { return route.slo_ttft_ms.has_value(); };
  if (keys.queue.queue_policy == RouterQueuePolicy::kEdf &&
      std::ranges::none_of(routes, has_deadline))
    fail_usage(
        "{} is edf, but no request has a deadline; give router.slo_ttft_ms or an SLA's ttft_ms",
        scenario.where("router.queue_policy"));
  return routes;
}

void add_routers(const Scenario& scenario, Plan& plan) {
  const config::Router& keys = scenario.router;
  cluster::Deployment& deployment = plan.deployment;
  const std::optional<kv::OffloadSettings>& offload = deployment.first().offload;
  if (offload && offload->peers && !keys.hears_events())
    plan.setup.warnings.emplace_back(
        "kv_cache.kvcr pulls nothing unless the router hears KV events; try --router kv_router.");
  plan.setup.malformed_hints = malformed_hints(plan.traffic.source);
  if (plan.setup.malformed_hints > 0)
    plan.setup.warnings.push_back(fmt::format(
        "{} of the trace's hints could not be read, and took their defaults: a value is out of "
        "range, or a key of agent_hints is none of prefix_id, total_requests, reuse_budget, osl, "
        "iat, latency_sensitivity, priority and strict_priority.",
        plan.setup.malformed_hints));
  supply_hints(scenario, plan);
  if (!keys.thompson_nat.traces_enabled && scenario.given("router.thompson_nat.debug.trace_dir"))
    plan.setup.warnings.emplace_back(
        "Nothing is written to debug.trace_dir unless debug.traces_enabled is true.");
  if (keys.is_blind()) return;
  auto settings = std::make_shared<routing::Settings>(routing::Settings{keys});
  std::vector<ClassToRoute> classes;
  classes.reserve(plan.setup.classes.size());
  for (const auto& kind : plan.setup.classes)
    classes.push_back({kind.name, kind.sla ? kind.sla->ttft_ms : std::nullopt});
  settings->classes = route_classes(scenario, classes);
  for (cluster::PoolSettings* pool : {&deployment.first(), &deployment.serving}) {
    check_nat(scenario, *pool);
    pool->router = settings;
  }
  plan.setup.router = config::name_of(keys.policy);
}

}  // namespace servecast::study
