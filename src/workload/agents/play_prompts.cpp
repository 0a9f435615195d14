#include "workload/agents/play_prompts.h"

#include <algorithm>
#include <span>

#include "base/random.h"

namespace servecast::workload {

PlayPrompts::PlayPrompts(const AgentGraph& graph, std::uint32_t play,
                         std::optional<std::uint64_t> owner, PrefixTree& tree)
    : graph_(graph),
      tree_(tree),
      first_node_(graph.plays[play].nodes.first),
      salt_(owner ? mix(*owner + 1) : 0),
      paths_(graph.plays[play].nodes.count) {}

PlayPrompts::~PlayPrompts() {
  for (const Path& path : paths_) tree_.release(path.edge);
}

Path PlayPrompts::prompt(std::uint32_t node) {
  // A snapshot's history, for one, is never sent.
  std::vector<std::uint32_t> missing;
  for (std::uint32_t next = node; next != AgentGraph::kNone && path_of(next).length == 0;
       next = graph_.nodes[next].base)
    missing.push_back(next);
  for (; !missing.empty(); missing.pop_back())
    path_of(missing.back()) = intern(graph_.nodes[missing.back()]);
  tree_.retain(path_of(node).edge);
  return path_of(node);
}

Path PlayPrompts::intern(const AgentGraph::Node& node) {
  const Tokens block_size = graph_.origin.block_size;
  const auto named = static_cast<Tokens>(
      std::min<std::int64_t>(node.input_tokens, std::int64_t{node.block_count} * block_size));
  std::span<const std::uint64_t> ids = graph_.new_ids(node);
  Path path;
  if (node.shared_blocks > 0) {
    path = tree_.prefix(path_of(node.base), node.shared_blocks * block_size);
  } else if (salt_ != 0 && named > 0) {
    // Prompts that differ in their first token share nothing.
    const std::uint64_t first_id = ids.front() ^ salt_;
    path = tree_.extend(path, {{&first_id, 1}, block_size, std::min(block_size, named)});
    ids = ids.subspan(1);
  }
  if (path.length < named) path = tree_.extend(path, {ids, block_size, named - path.length});
  return tree_.extend_private(path, node.input_tokens - named);
}

}  // namespace servecast::workload
