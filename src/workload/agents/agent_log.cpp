#include "workload/agents/agent_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "workload/agents/entries.h"

namespace servecast::workload {
namespace {

std::uint32_t spawner_of(const AgentGraph& graph, const AgentGraph::Node& node) {
  std::uint32_t first = AgentGraph::kNone;
  for (const AgentGraph::Edge& edge : graph.dependencies(node)) {
    if (edge.relation == Relation::kSpawn &&
        (first == AgentGraph::kNone || graph.nodes[edge.node].rank < graph.nodes[first].rank))
      first = edge.node;
  }
  return first;
}

}  // namespace

AgentLog::AgentLog(AgentTraffic replayed)
    : traffic(std::move(replayed)), has_one_root_(graph().plays.size(), true) {
  for (std::uint32_t index = 0; index < graph().nodes.size(); ++index) {
    const AgentGraph::Node& node = graph().nodes[index];
    if (node.dependencies.count == 0 && index != graph().plays[node.play].root)
      has_one_root_[node.play] = false;
  }
}

void AgentLog::note(const LifecycleEvent& event) {
  if (listener) listener(*this, event);
  if (event.turn != AgentGraph::kNone && step_of(event.turn)) return;
  ++lifecycle_events;
  const auto absorb = [&](std::uint64_t high, std::uint64_t low) {
    lifecycle_digest = mix(mix(lifecycle_digest + high) + low);
  };
  absorb(event.at.time_since_epoch().count(), static_cast<std::uint64_t>(event.kind));
  absorb((std::uint64_t{event.run} << 32U) + event.turn, static_cast<std::uint64_t>(event.status));
}

const WarmupLog::Step* AgentLog::step_of(std::uint32_t turn) const {
  return warmup && turn >= turn_of_step(0) ? &warmup->steps[turn - turn_of_step(0)] : nullptr;
}

std::uint32_t AgentLog::node_of(std::uint32_t turn) const {
  const WarmupLog::Step* step = step_of(turn);
  return step ? step->node : turn;
}

Phase AgentLog::phase_of(std::uint32_t turn) const {
  const WarmupLog::Step* step = step_of(turn);
  return step ? step->phase : Phase::kProfile;
}

std::uint32_t AgentLog::session_of(std::uint32_t run, std::uint32_t node) const {
  const std::uint32_t conversation = graph().nodes[node].conversation;
  const PlayRun& copy = runs[run];
  if (traffic.snapshot)
    return copy.first_session + conversation - graph().plays[copy.play].conversations.first;
  const std::uint32_t session = graph().conversations[conversation].session;
  return session != AgentGraph::kNone ? session : graph().session_count + conversation;
}

std::uint32_t AgentLog::run_of(std::uint32_t session, std::uint32_t turn) const {
  if (!traffic.snapshot) return graph().nodes[turn].play;
  return std::ranges::upper_bound(runs, session, {}, &PlayRun::first_session) - runs.begin() - 1;
}

Cut AgentLog::cut_of(std::uint32_t run) const {
  if (traffic.snapshot && run < traffic.snapshot->cuts.size()) return traffic.snapshot->cuts[run];
  return {runs[run].play, recorded_starts(graph(), runs[run].play).first_ms};
}

std::string AgentLog::play_id(std::uint32_t run) const {
  const PlayRun& copy = runs[run];
  if (!traffic.snapshot) return graph().plays[copy.play].id;
  return fmt::format("agentic-v1:{}:{}:{}:{}", graph().digest, traffic.snapshot->seed, copy.lane,
                     copy.ordinal);
}

std::string AgentLog::request_id(std::uint32_t run, std::uint32_t node) const {
  if (node == AgentGraph::kNone) return "";
  const std::string& authored = graph().request_ids[node];
  return traffic.snapshot ? play_id(run) + ":request:" + authored : authored;
}

std::string AgentLog::conversation_id(std::uint32_t run, std::uint32_t conversation) const {
  if (conversation == AgentGraph::kNone) return "";
  const std::string& authored = graph().conversations[conversation].name;
  return traffic.snapshot ? play_id(run) + ":conversation:" + authored : authored;
}

AgentIdentity AgentLog::agent_identity(std::uint32_t run, std::uint32_t turn) const {
  const AgentGraph::Node& node = graph().nodes[node_of(turn)];
  const AgentGraph::Conversation& conversation = graph().conversations[node.conversation];
  AgentIdentity names{
      .request_id = request_id(run, node_of(turn)),
      .play_id = play_id(run),
      .conversation_id = conversation_id(run, node.conversation),
      .root_id = request_id(
          run, has_one_root_[node.play] ? graph().plays[node.play].root : AgentGraph::kNone),
      .parent_id = request_id(run, spawner_of(graph(), node)),
      .root_conversation_id = conversation_id(run, conversation.root),
      .parent_conversation_id = conversation_id(run, conversation.parent)};
  if (runs[run].lane != AgentGraph::kNone) names.lane_id = fmt::format("lane:{}", runs[run].lane);
  if (traffic.snapshot) names.cache_id = names.play_id + ":cache";
  if (const WarmupLog::Step* step = step_of(turn)) {
    names.request_id =
        fmt::format("{}:{}:{}", names.play_id, step->phase == Phase::kPrimer ? "primer" : "warmup",
                    step->ordinal);
  }
  return names;
}

Identity AgentLog::identity(std::uint32_t session, std::uint32_t turn) const {
  const AgentGraph::Node& node = graph().nodes[node_of(turn)];
  Identity names{.session = conversation_id(run_of(session, turn), node.conversation)};
  graph().tags.apply(node.tags, names);
  names.request_id = graph().request_ids[node_of(turn)];
  return names;
}

}  // namespace servecast::workload
