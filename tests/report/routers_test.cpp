#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>

#include "report/random_router.h"
#include "report/twins.h"
#include "routing/settings.h"
#include "support/dice.h"

namespace servecast::report {
namespace {

using testing::RandomScenario;

/// Gives a router a choice, and its requests classes and hints.
RandomScenario draw_routed(std::uint64_t seed) {
  RandomScenario scenario = testing::draw_scenario(seed);
  testing::Dice dice(seed ^ 0xffffU);
  for (cluster::PoolSettings* pool : {&scenario.deployment.serving, &scenario.deployment.first()})
    pool->workers = dice.between(2, 4);
  testing::add_random_router(seed, scenario.deployment);
  auto& source = std::get<std::shared_ptr<const workload::Trace>>(scenario.traffic.source);
  auto trace = std::make_shared<workload::Trace>(*source);
  trace->names = {"a"};
  for (workload::Trace::Session& session : trace->sessions)
    if (dice.chance(0.8)) session.name = 0;
  for (const workload::Trace::Turn& turn : trace->turns)
    trace->turn_tags.push_back(
        trace->tags.add({.policy_class = dice.one_of({"", "gold", "bulk"}),
                         .priority = turn.priority,
                         .strict_priority = dice.one_of({0U, 0U, 1U}),
                         .dp_rank = dice.one_of<std::int16_t>({-1, -1, -1, -1, 1}),
                         .hints = {.prefix = dice.one_of<std::uint64_t>({0, 1, 2, 3}),
                                   .total_requests = dice.one_of({0, 4}),
                                   .output_tokens = dice.one_of({0, 20})}}));
  source = trace;
  return scenario;
}

// Equal routes mean that no stretch hid an eviction from an index, or showed it one too early.
TEST(RandomScenarios, RoutersDecideAsTheirPlainTwinsDo) {
  std::map<std::string, std::uint64_t> seen;
  const std::uint64_t count = testing::for_each_seed(600, [&](std::uint64_t seed) {
    const RunRecord record = testing::expect_equal_twins(draw_routed(seed));
    const auto any = [&](auto holds) {
      const bool found = std::ranges::any_of(record.routes, holds) ||
                         std::ranges::any_of(record.prefill_routes, holds);
      return found ? 1 : 0;
    };
    seen["overlap"] += any([](const RouteRecord& route) { return route.selected_blocks > 0; });
    seen["wait"] += any([](const RouteRecord& route) { return route.wait() > Duration{}; });
    seen["shed"] += any([](const RouteRecord& route) { return !route.placed; });
    seen["session"] += any([](const RouteRecord& route) { return route.session_blocks > 0; });
    seen["pull"] += record.tiers.peers.value_or(kv::PeerTotals{}).loaded_blocks > 0 ? 1 : 0;
    EXPECT_EQ(
        any([](const RouteRecord& route) { return route.selected_blocks > route.best_blocks; }), 0);
  });
  for (const auto& [what, scenarios] : seen)
    EXPECT_GE(scenarios, count / 150) << "the scenarios no longer have a " << what;
}

}  // namespace
}  // namespace servecast::report
