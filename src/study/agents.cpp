#include "study/agents.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "report/figures.h"
#include "workload/agents/entries.h"

namespace servecast::study {
namespace {

using workload::AgentGraph;

std::uint32_t lanes_of(const config::Traffic& traffic) {
  const bool is_closed = traffic.load.type == config::LoadType::kConcurrency;
  return traffic.agents.lanes.value_or(is_closed ? traffic.load.concurrency : 0);
}

double speedup_of(const config::Traffic& traffic) {
  return traffic.load.type == config::LoadType::kTraceTimestamps ? traffic.load.speedup : 1;
}

workload::Cut find_cut(const config::SnapshotSelection& selection, const AgentGraph& graph) {
  constexpr std::string_view kKey = "traffic.load.agentic_snapshot.initial_selections";
  const std::optional<std::uint32_t> play = graph.find_play(selection.source_play_id);
  if (!play)
    fail_usage("{}: the trace has no play with the source_play_id {}; its first is {}", kKey,
               printable(selection.source_play_id), printable(graph.plays.front().id));
  const workload::RecordedStarts starts = workload::recorded_starts(graph, *play);
  if (selection.t_star_ms < starts.first_ms || selection.t_star_ms > starts.last_ms)
    fail_usage("{}: t_star_ms is {}, but the requests of {} start from {} to {} ms", kKey,
               selection.t_star_ms, printable(selection.source_play_id), starts.first_ms,
               starts.last_ms);
  return {*play, selection.t_star_ms};
}

workload::Snapshot make_snapshot(const config::Agents& agents, const AgentGraph& graph,
                                 std::uint32_t lanes) {
  workload::Snapshot snapshot;
  snapshot.seed = agents.snapshot_seed.value_or(0);
  snapshot.corpus_cursor = agents.corpus_cursor.value_or(lanes);
  snapshot.warms_up = agents.warmup;
  for (const config::SnapshotSelection& selection : agents.initial_selections)
    snapshot.cuts.push_back(find_cut(selection, graph));
  if (snapshot.cuts.empty()) snapshot.cuts = workload::draw_cuts(graph, lanes, snapshot.seed);
  if (agents.duration_seconds) {
    snapshot.profile = {*agents.duration_seconds, agents.response_grace_seconds,
                        agents.cancel_drain_seconds, agents.tree_idle_cap_seconds,
                        agents.global_idle_cap_seconds};
  }
  return snapshot;
}

}  // namespace

workload::AgentTraffic make_agent_traffic(const config::Traffic& traffic,
                                          std::shared_ptr<const AgentGraph> graph) {
  workload::AgentTraffic agents{std::move(graph), speedup_of(traffic), lanes_of(traffic)};
  if (traffic.agents.snapshot_seed)
    agents.snapshot = make_snapshot(traffic.agents, *agents.graph, agents.lanes);
  return agents;
}

void refuse_agent_keys(const config::Traffic& traffic) {
  if (!traffic.agents.lanes && !traffic.agents.snapshot_seed) return;
  fail_usage(
      "traffic.load.{} needs a trace of agents (weka, agentic_mooncake, or dynamo with "
      "agent_context), which this is not; to limit its sessions, use a concurrency load",
      traffic.agents.lanes ? "agentic_lanes" : "agentic_snapshot");
}

std::string describe_agent_load(const config::Traffic& traffic, const AgentGraph& graph) {
  const config::Agents& agents = traffic.agents;
  const std::uint32_t lanes = lanes_of(traffic);
  std::string text = report::counted(std::ssize(graph.plays), "play") + ", replayed ";
  text += lanes > 0 ? fmt::format("{} at a time", fmt::group_digits(lanes)) : "as recorded";
  if (speedup_of(traffic) != 1)
    text += fmt::format(", at {:g} times the pace", speedup_of(traffic));
  if (agents.snapshot_seed)
    text += agents.warmup ? ", from warm snapshots" : ", from cold snapshots";
  if (agents.duration_seconds)
    text += ", for " + report::time_span(*agents.duration_seconds * 1000);
  return text;
}

}  // namespace servecast::study
