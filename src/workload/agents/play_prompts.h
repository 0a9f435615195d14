#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "workload/agents/graph.h"
#include "workload/prefix_tree.h"

namespace servecast::workload {

/// The prompts of one copy of a play. Each is interned when it is first needed, as what it adds to
/// an earlier one, and is held for as long as this lives.
class PlayPrompts {
 public:
  /// Copies with different `owner`s share no tokens; those without one share what the trace says.
  PlayPrompts(const AgentGraph& graph, std::uint32_t play, std::optional<std::uint64_t> owner,
              PrefixTree& tree);
  PlayPrompts(const PlayPrompts&) = delete;
  PlayPrompts& operator=(const PlayPrompts&) = delete;
  ~PlayPrompts();

  /// A new reference to the prompt of `node`.
  Path prompt(std::uint32_t node);

 private:
  Path& path_of(std::uint32_t node) { return paths_[node - first_node_]; }
  Path intern(const AgentGraph::Node& node);

  const AgentGraph& graph_;
  PrefixTree& tree_;
  std::uint32_t first_node_;
  std::uint64_t salt_;
  std::vector<Path> paths_;  // empty until interned
};

}  // namespace servecast::workload
