#include "report/random_agents.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "report/record_run.h"
#include "support/dice.h"
#include "workload/agents/entries.h"
#include "workload/agents/graph_builder.h"
#include "workload/images.h"

namespace servecast::testing {
namespace {

using workload::AgentGraph;
using workload::GraphRow;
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

}  // namespace

void drop_stalled_profile(RandomScenario& scenario, Tokens image_tokens) {
  auto* agents = std::get_if<workload::AgentTraffic>(&scenario.traffic.source);
  if (!agents || !agents->snapshot || !agents->snapshot->profile) return;
  workload::PrefixTree tree;
  auto clients = workload::make_workload(scenario.traffic, tree);
  if (image_tokens > 0) clients = with_images(std::move(clients), image_tokens, tree);
  try {
    report::record_run(scenario.deployment, tree, *clients, {.cap = scenario.cap});
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("ends as it starts") == std::string_view::npos) throw;
    agents->snapshot->profile.reset();
  }
}

RandomScenario draw_agent_scenario(std::uint64_t seed, Tokens image_tokens) {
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
    using Policy = EvictionPolicy;
    pool->engine.eviction = {dice.one_of({Policy::kLru, Policy::kLru, Policy::kLfu,
                                          Policy::kMultiLru, Policy::kPriority}),
                             dice.one_of({30, 100'000})};
  }
  drop_stalled_profile(scenario, image_tokens);
  return scenario;
}

}  // namespace servecast::testing
