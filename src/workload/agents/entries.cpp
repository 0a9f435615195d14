#include "workload/agents/entries.h"

#include <algorithm>
#include <span>

#include "base/random.h"

namespace servecast::workload {
namespace {

using Node = AgentGraph::Node;

std::span<const Node> nodes_of(const AgentGraph& graph, std::uint32_t play) {
  const AgentGraph::Range range = graph.plays[play].nodes;
  return std::span(graph.nodes).subspan(range.first, range.count);
}

std::vector<Entry> mark_history(const AgentGraph& graph, const Cut& cut) {
  const std::span<const Node> nodes = nodes_of(graph, cut.play);
  const std::uint32_t first = graph.plays[cut.play].nodes.first;
  std::vector<Entry> entries(nodes.size());
  std::vector<std::uint32_t> live;
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    entries[i].is_history = nodes[i].recorded_start_ms < cut.at_ms;
    if (!entries[i].is_history) live.push_back(i);
  }
  for (std::size_t next = 0; next < live.size(); ++next) {
    for (const AgentGraph::Edge& edge : graph.dependents(nodes[live[next]])) {
      Entry& dependent = entries[edge.node - first];
      if (dependent.is_history) live.push_back(edge.node - first);
      dependent.is_history = false;
      ++dependent.waits;
    }
  }
  return entries;
}

}  // namespace

std::vector<Entry> enter_whole(const AgentGraph& graph, std::uint32_t play, double origin_ms) {
  std::vector<Entry> entries;
  entries.reserve(graph.plays[play].nodes.count);
  for (const Node& node : nodes_of(graph, play))
    entries.push_back({std::max(0.0, node.not_before_ms - origin_ms), node.dependencies.count});
  return entries;
}

std::vector<Entry> enter_at(const AgentGraph& graph, const Cut& cut) {
  const std::span<const Node> nodes = nodes_of(graph, cut.play);
  const std::uint32_t first = graph.plays[cut.play].nodes.first;
  std::vector<Entry> entries = mark_history(graph, cut);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (entries[i].is_history) continue;
    double due_ms = std::max(cut.at_ms, nodes[i].recorded_start_ms);
    for (const AgentGraph::Edge& edge : graph.dependencies(nodes[i])) {
      if (!entries[edge.node - first].is_history) continue;
      const Node& source = graph.nodes[edge.node];
      const double took_ms = edge.trigger == Trigger::kCompletion ? source.recorded_api_ms : 0;
      due_ms = std::max(due_ms, source.recorded_start_ms + took_ms + edge.delay_ms);
    }
    entries[i].floor_ms = due_ms - cut.at_ms;
  }
  return entries;
}

std::vector<std::uint32_t> primers(const AgentGraph& graph, const Cut& cut) {
  struct Conversation {
    std::uint32_t last_in_history = AgentGraph::kNone;
    bool goes_on = false;
  };
  const AgentGraph::Play& play = graph.plays[cut.play];
  const std::vector<Entry> entries = mark_history(graph, cut);
  std::vector<Conversation> conversations(play.conversations.count);
  for (std::uint32_t index = play.nodes.first; index < play.nodes.end(); ++index) {
    const Node& node = graph.nodes[index];
    auto& [last, goes_on] = conversations[node.conversation - play.conversations.first];
    if (!entries[index - play.nodes.first].is_history) {
      goes_on = true;
    } else if (last == AgentGraph::kNone ||
               node.recorded_start_ms >= graph.nodes[last].recorded_start_ms) {
      last = index;
    }
  }
  std::vector<std::uint32_t> found;
  for (const auto& [last, goes_on] : conversations)
    if (goes_on && last != AgentGraph::kNone) found.push_back(last);
  std::ranges::stable_sort(found, {}, [&](std::uint32_t node) -> const std::string& {
    return graph.conversations[graph.nodes[node].conversation].name;
  });
  return found;
}

RecordedStarts recorded_starts(const AgentGraph& graph, std::uint32_t play) {
  const auto [first, last] =
      std::ranges::minmax(nodes_of(graph, play), {}, &Node::recorded_start_ms);
  return {first.recorded_start_ms, last.recorded_start_ms};
}

std::vector<Cut> draw_cuts(const AgentGraph& graph, std::uint32_t lanes, std::uint64_t seed) {
  std::vector<Cut> cuts(lanes);
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    const auto play = static_cast<std::uint32_t>(lane % graph.plays.size());
    const RecordedStarts starts = recorded_starts(graph, play);
    const double share = 0.25 + 0.5 * RandomStream(seed, "snapshot cut", lane).uniform();
    cuts[lane] = {play, starts.first_ms + share * (starts.last_ms - starts.first_ms)};
  }
  return cuts;
}

}  // namespace servecast::workload
