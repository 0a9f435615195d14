#include "workload/agents/graph_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/random.h"

namespace servecast::workload {
namespace {

void list_dependents(AgentGraph& graph) {
  for (const AgentGraph::Edge& edge : graph.edges) ++graph.nodes[edge.node].dependents.count;
  std::uint32_t end = graph.edges.size();
  for (AgentGraph::Node& node : graph.nodes) {
    const std::uint32_t count = node.dependents.count;
    node.dependents = {end, 0};
    end += count;
  }
  graph.edges.resize(end);
  for (std::uint32_t index = 0; index < graph.nodes.size(); ++index) {
    for (const AgentGraph::Edge& edge : graph.dependencies(graph.nodes[index])) {
      AgentGraph::Range& dependents = graph.nodes[edge.node].dependents;
      graph.edges[dependents.end()] = {edge.delay_ms, index, edge.trigger, edge.relation};
      ++dependents.count;
    }
  }
}

void rank_nodes(AgentGraph& graph) {
  std::vector<std::uint32_t> order(graph.nodes.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::sort(order, {},
                    [&graph](std::uint32_t node) -> auto& { return graph.request_ids[node]; });
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) graph.nodes[order[rank]].rank = rank;
}

void trace_lineage(AgentGraph& graph) {
  std::vector<std::uint32_t> parents(graph.conversations.size(), AgentGraph::kNone);
  std::vector<bool> has_several(parents.size());
  for (const AgentGraph::Node& node : graph.nodes) {
    for (const AgentGraph::Edge& edge : graph.dependencies(node)) {
      const std::uint32_t spawner = graph.nodes[edge.node].conversation;
      if (edge.relation != Relation::kSpawn || spawner == node.conversation) continue;
      std::uint32_t& parent = parents[node.conversation];
      if (parent != AgentGraph::kNone && parent != spawner) has_several[node.conversation] = true;
      parent = spawner;
    }
  }
  // Down from the roots, which never reaches a cycle.
  std::vector<std::vector<std::uint32_t>> children(parents.size());
  std::vector<std::uint32_t> settled;
  for (std::uint32_t index = 0; index < parents.size(); ++index) {
    if (parents[index] == AgentGraph::kNone)
      settled.push_back(graph.conversations[index].root = index);
    if (parents[index] != AgentGraph::kNone && !has_several[index])
      children[parents[index]].push_back(index);
  }
  while (!settled.empty()) {
    const std::uint32_t parent = settled.back();
    settled.pop_back();
    for (const std::uint32_t child : children[parent]) {
      graph.conversations[child].parent = parent;
      graph.conversations[child].root = graph.conversations[parent].root;
      settled.push_back(child);
    }
  }
}

/// Tells graphs apart; it is not proof against forgery.
class Digest {
 public:
  template <typename... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }
  std::string text() const { return fmt::format("{:016x}", state_); }

 private:
  void add_bits(std::uint64_t bits) { state_ = mix(state_ + bits + 1); }
  void add_one(double value) { add_bits(std::bit_cast<std::uint64_t>(value)); }
  void add_one(const std::string& text) {
    add_bits(text.size());
    for (const char letter : text) add_bits(static_cast<unsigned char>(letter));
  }
  void add_one(std::span<const std::uint64_t> ids) {
    add_bits(ids.size());
    for (const std::uint64_t id : ids) add_bits(id);
  }
  template <typename Whole>
  void add_one(Whole value) {
    add_bits(static_cast<std::uint64_t>(value));
  }

  std::uint64_t state_ = 0;
};

std::string digest_of(const AgentGraph& graph) {
  Digest digest;
  digest.add(graph.origin.block_size, graph.origin.ids_are_per_play);
  for (const AgentGraph::Play& play : graph.plays) digest.add(play.id, play.nodes.count);
  for (const AgentGraph::Conversation& conversation : graph.conversations)
    digest.add(conversation.name, conversation.session);
  for (const std::string& id : graph.request_ids) digest.add(id);
  for (const AgentGraph::Node& node : graph.nodes) {
    digest.add(node.not_before_ms, node.recorded_start_ms, node.recorded_api_ms, node.input_tokens,
               node.output_tokens, node.base, node.shared_blocks, graph.new_ids(node),
               graph.output_ids(node), node.conversation, node.dependencies.count);
    for (const AgentGraph::Edge& edge : graph.dependencies(node))
      digest.add(edge.node, edge.trigger, edge.relation, edge.delay_ms);
    Request tagged;
    graph.tags.apply(node.tags, tagged);
    digest.add(tagged.priority, tagged.strict_priority, tagged.dp_rank, tagged.prefill_dp_rank,
               tagged.policy_class, tagged.cache_pin.count());
  }
  for (const std::string& name : graph.tags.class_names()) digest.add(name);
  return digest.text();
}

}  // namespace

void index_graph(AgentGraph& graph) {
  list_dependents(graph);
  rank_nodes(graph);
  trace_lineage(graph);
  graph.digest = digest_of(graph);
  if (graph.origin.source_digest.empty()) graph.origin.source_digest = graph.digest;
}

}  // namespace servecast::workload
