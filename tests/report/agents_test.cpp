#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "cluster/foresight.h"
#include "report/kv_events.h"
#include "report/record_run.h"
#include "report/twins.h"
#include "support/dice.h"
#include "support/naive_caches.h"
#include "workload/agents/agent_log.h"
#include "workload/agents/entries.h"
#include "workload/agents/graph_builder.h"
#include "workload/images.h"

namespace servecast::report {
namespace {

using testing::Dice;
using testing::RandomScenario;
using workload::AgentGraph;
using workload::AgentLog;
using workload::GraphRow;
using workload::LifecycleEvent;
using workload::Trigger;

std::string name_of(int play, int node) {
  return std::to_string(node) + "/" + std::to_string(play);
}

GraphRow draw_row(Dice& dice, int play, int node, double start_ms) {
  GraphRow row{.request_id = name_of(play, node),
               .play_id = std::to_string(play),
               .session_id = dice.one_of({"main", "main", "kid", "other"}),
               .input_tokens = dice.between(1, node == 0 ? 30 : 70),
               .output_tokens = dice.chance(0.25) ? dice.between(0, 3) : dice.between(4, 40),
               .not_before_ms = start_ms,
               .recorded_api_ms = 10.0 * dice.between(0, 9)};
  for (int earlier = 0; earlier < node; ++earlier) {
    if (!dice.chance(earlier == node - 1 ? 0.8 : 0.15)) continue;
    const bool spawns = dice.chance(0.3);
    row.dependencies.push_back(
        {name_of(play, earlier), dice.one_of({0.0, 0.0, 10.0, 35.0, 900.0}),
         spawns && dice.chance(0.6) ? Trigger::kDispatch : Trigger::kCompletion,
         spawns ? workload::Relation::kSpawn : workload::Relation::kSequence});
  }
  return row;
}

std::shared_ptr<const AgentGraph> draw_graph(Dice& dice) {
  const io::Input input{.name = "random"};
  workload::BadRows bad_rows({&input, 1}, false);
  workload::GraphBuilder builder(bad_rows);
  const Tokens block_size = dice.one_of({3, 8});
  for (int play = dice.between(1, 6); play > 0; --play) {
    double start_ms = 5.0 * dice.between(0, 20);
    for (int node = 0, nodes = dice.between(1, 8); node < nodes; ++node) {
      const GraphRow row = draw_row(dice, play, node, start_ms);
      std::vector<std::uint64_t> ids(dice.chance(0.7) ? ceil_div(row.input_tokens, block_size)
                                                      : row.input_tokens / block_size);
      for (std::uint64_t& id : ids) id = dice.chance(0.85) ? 0 : dice.between(1, 2);
      const std::vector<std::uint64_t> output_ids(dice.chance(0.1) ? row.output_tokens : 0);
      builder.add(row, {.block_ids = ids, .output_ids = output_ids});
      start_ms += 10.0 * dice.between(node == 0 ? 1 : 0, 8);
    }
  }
  return std::make_shared<AgentGraph>(
      builder.finish({.block_size = block_size, .ids_are_per_play = dice.chance(0.5)}));
}

workload::AgentTraffic draw_agents(Dice& dice) {
  workload::AgentTraffic agents{draw_graph(dice), dice.one_of({1.0, 1.0, 3.0})};
  if (dice.chance(0.2)) return agents;
  agents.lanes = dice.between(1, 6);
  if (dice.chance(0.2)) return agents;
  workload::Snapshot& snapshot = agents.snapshot.emplace();
  snapshot.cuts = workload::draw_cuts(*agents.graph, agents.lanes, dice.between(0, 99));
  snapshot.corpus_cursor = agents.lanes;
  snapshot.warms_up = dice.chance(0.3);
  if (dice.chance(0.8)) {
    snapshot.profile = {.duration_seconds = 0.01 * dice.between(1, 150),
                        .response_grace_seconds = dice.one_of({0.0, 0.0, 0.01, 0.033, 0.2}),
                        .tree_idle_cap_seconds = dice.one_of({0.02, 0.3, 300.0}),
                        .global_idle_cap_seconds = dice.one_of({0.01, 10.0})};
  }
  return agents;
}

/// A timed profile is refused if its plays all end as they start, as when the engine drawn rejects
/// each first prompt. Such a scenario runs its snapshots once instead.
void drop_stalled_profile(RandomScenario& scenario, Tokens image_tokens) {
  auto& agents = std::get<workload::AgentTraffic>(scenario.traffic.source);
  if (!agents.snapshot || !agents.snapshot->profile) return;
  workload::PrefixTree tree;
  auto clients = workload::make_workload(scenario.traffic, tree);
  if (image_tokens > 0) clients = with_images(std::move(clients), image_tokens, tree);
  try {
    record_run(scenario.deployment, tree, *clients, {.cap = scenario.cap});
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("ends as it starts") == std::string_view::npos) throw;
    agents.snapshot->profile.reset();
  }
}

RandomScenario draw_agent_scenario(std::uint64_t seed, Tokens image_tokens = 0) {
  RandomScenario scenario = testing::draw_scenario(seed);
  Dice dice(~seed);
  scenario.traffic.source = draw_agents(dice);
  const auto service_ms = [ms = dice.one_of({1.37, 10.0})](std::int64_t) { return ms; };
  cluster::Deployment& deployment = scenario.deployment;
  if (dice.chance(0.15))
    deployment.first().host.tokenizers = cluster::StageSettings{.service_ms = service_ms};
  if (dice.chance(0.15)) deployment.serving.host.detokenizers = {1, dice.one_of({3.2, 12.0}), 0.1};
  if (dice.chance(0.1)) {
    deployment.encoders =
        cluster::EncoderSettings{.images = {.count = 1, .tokens = 1, .encode_ms = service_ms}};
  }
  for (cluster::PoolSettings* pool : {&deployment.serving, &deployment.first()}) {
    using Policy = kv::EvictionPolicy;
    pool->engine.eviction = {dice.one_of({Policy::kLru, Policy::kLru, Policy::kLfu,
                                          Policy::kMultiLru, Policy::kPriority}),
                             dice.one_of({30, 100'000})};
  }
  drop_stalled_profile(scenario, image_tokens);
  return scenario;
}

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
      pool->engine.eviction.policy = kv::EvictionPolicy::kBelady;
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
