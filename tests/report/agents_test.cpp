#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "cluster/foresight.h"
#include "report/causes.h"
#include "report/kv_events.h"
#include "report/random_agents.h"
#include "report/record_run.h"
#include "report/twins.h"
#include "support/naive_caches.h"
#include "workload/agents/agent_log.h"
#include "workload/images.h"

namespace servecast::report {
namespace {

using testing::draw_agent_scenario;
using testing::RandomScenario;
using workload::AgentGraph;
using workload::AgentLog;
using workload::LifecycleEvent;
using workload::Trigger;

constexpr Tokens kImageTokens = 2;

/// The lifecycle of a run whose prompts have images, which sit between the agents and the cluster.
std::vector<LifecycleEvent> lifecycle_of(const RandomScenario& scenario, RunRecord& record) {
  std::vector<LifecycleEvent> events;
  workload::PrefixTree tree;
  const auto agents =
      with_images(workload::make_workload(scenario.traffic, tree), kImageTokens, tree);
  agents->agent_log()->listener = [&](const AgentLog&, const LifecycleEvent& event) {
    events.push_back(event);
  };
  record = record_run(scenario.deployment, tree, *agents, {.cap = scenario.cap});
  EXPECT_TRUE(scenario.cap != kNever || tree.size() == 0) << "prompts outlive the run";
  return events;
}

void expect_edges_kept(const AgentLog& log, const std::vector<LifecycleEvent>& events) {
  using Kind = LifecycleEvent::Kind;
  std::map<std::tuple<std::uint32_t, std::uint32_t, Kind>, Time> seen;
  for (const LifecycleEvent& event : events) {
    EXPECT_TRUE(seen.emplace(std::tuple(event.run, event.turn, event.kind), event.at).second);
    if (event.kind != Kind::kDispatch || log.step_of(event.turn)) continue;
    EXPECT_GE(event.at, log.start);
    EXPECT_LT(event.at, log.profile ? log.profile->cutoff : kNever);
    const workload::PlayRun& run = log.runs[event.run];
    EXPECT_LE(event.at, run.failure ? run.failure->at : kNever);
    for (const AgentGraph::Edge& edge : log.graph().dependencies(log.graph().nodes[event.turn])) {
      const Kind kind =
          edge.trigger == Trigger::kDispatch ? Kind::kDispatch : Kind::kCausalTerminal;
      const auto trigger = seen.find({event.run, edge.node, kind});
      if (trigger == seen.end()) {
        ASSERT_TRUE(log.traffic.snapshot);
        EXPECT_LT(log.graph().nodes[edge.node].recorded_start_ms, log.cut_of(event.run).at_ms);
      } else if (!log.profile) {  // whose idle caps cut waits short
        EXPECT_GE(event.at, trigger->second + from_ms(edge.delay_ms / log.traffic.speedup));
      }
    }
  }
}

TEST(RandomScenarios, WithAgentsTheFastPathEqualsItsPlainTwin) {
  std::size_t canceled = 0;
  std::size_t warmed = 0;
  const std::uint64_t count = testing::for_each_seed(1000, [&](std::uint64_t seed) {
    const RunRecord record = testing::expect_equal_twins(draw_agent_scenario(seed));
    canceled +=
        std::ranges::count(record.requests, workload::Status::kCanceled, &RequestRecord::status);
    warmed += record.warmup && !record.requests.empty() ? 1 : 0;
  });
  EXPECT_GE(canceled, count / 4) << "the scenarios no longer cancel requests";
  EXPECT_GE(warmed, count / 20) << "the scenarios no longer pass a barrier";
}

TEST(RandomScenarios, CausesSumToEachLatencyOfAgents) {
  ByCause<Duration> totals;
  testing::for_each_seed(300, [&](std::uint64_t seed) {
    testing::expect_exact_causes(draw_agent_scenario(seed), totals);
  });
  EXPECT_GT(totals[Cause::kKvWait], Duration{});
}

TEST(RandomScenarios, AgentsKeepTheirEdgesAndHaveOneLifecycle) {
  testing::for_each_seed(300, [](std::uint64_t seed) {
    RandomScenario scenario = draw_agent_scenario(seed, kImageTokens);
    RunRecord fast;
    const std::vector<LifecycleEvent> events = lifecycle_of(scenario, fast);
    EXPECT_TRUE(std::ranges::is_sorted(events, {}, &LifecycleEvent::at));
    expect_edges_kept(*fast.agents, events);

    scenario.deployment.machinery.fast_forward = false;
    RunRecord stepped;
    EXPECT_EQ(lifecycle_of(scenario, stepped).size(), events.size());
    EXPECT_EQ(fast.agents->lifecycle_digest, stepped.agents->lifecycle_digest);
  });
}

RunRecord run_with(const RandomScenario& scenario, std::vector<cluster::Observer*> observers,
                   workload::PrefixTree& tree) {
  const auto agents = workload::make_workload(scenario.traffic, tree);
  return record_run(scenario.deployment, tree, *agents,
                    {.cap = scenario.cap, .observers = std::move(observers)});
}

TEST(RandomScenarios, AgentsUnderBeladyEqualTheirPlainTwin) {
  testing::for_each_seed(200, [](std::uint64_t seed) {
    RandomScenario scenario = draw_agent_scenario(seed);
    for (auto* pool : {&scenario.deployment.serving, &scenario.deployment.first()})
      pool->engine.eviction.policy = EvictionPolicy::kBelady;
    RandomScenario first = scenario;
    first.deployment = cluster::without_belady(scenario.deployment);
    workload::PrefixTree first_tree;
    cluster::VisitLog log;
    run_with(first, {&log}, first_tree);

    const auto second_run = [&](RandomScenario second) {
      cluster::Foresight foresight(log, second.deployment);
      workload::PrefixTree tree;
      return run_with(second, {&foresight}, tree);
    };
    const RunRecord fast = second_run(scenario);
    scenario.deployment.machinery = {false, testing::NaiveBlockPool::make,
                                     testing::NaiveRadixCache::make};
    const RunRecord plain = second_run(scenario);
    EXPECT_TRUE(fast.requests == plain.requests);
    EXPECT_TRUE(fast.setbacks == plain.setbacks);
  });
}

TEST(RandomScenarios, CanceledAgentsLeaveTheSameKvEventsOnBothTwins) {
  testing::for_each_seed(60, [](std::uint64_t seed) {
    RandomScenario scenario = draw_agent_scenario(seed);
    const auto events = [&](const engine::Machinery& machinery) {
      scenario.deployment.machinery = machinery;
      std::string text;
      const Sink sink = [&](std::string_view piece) { text += piece; };
      const decltype(Prediction::identity) identity = [](std::uint32_t session, std::uint32_t) {
        return workload::Identity{.session = std::to_string(session)};
      };
      workload::PrefixTree tree;
      KvEventWriter writer(scenario.deployment, identity, sink);
      run_with(scenario, {&writer}, tree);
      writer.finish(Time(from_ms(kMaxRunMs)));
      return text;
    };
    EXPECT_TRUE(events({.fast_forward = false}) ==
                events({false, testing::NaiveBlockPool::make, testing::NaiveRadixCache::make}));
  });
}

}  // namespace
}  // namespace servecast::report
