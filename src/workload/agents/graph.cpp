#include "workload/agents/graph.h"

#include <algorithm>

namespace servecast::workload {
namespace {

std::string_view without_weka_namespace(std::string_view id) {
  constexpr std::string_view kMark = ":play:";
  const std::size_t mark = id.starts_with("weka:") ? id.find(kMark) : std::string_view::npos;
  return mark == std::string_view::npos ? id : id.substr(mark + kMark.size());
}

}  // namespace

void AgentGraph::block_ids(const Node& node, std::int32_t first_block,
                           std::vector<std::uint64_t>& into) const {
  into.resize(node.block_count - first_block);
  std::int32_t end = node.block_count;
  for (const Node* holder = &node; end > first_block; holder = &nodes[holder->base]) {
    const std::int32_t begin = std::max(holder->shared_blocks, first_block);
    std::ranges::copy(new_ids(*holder).subspan(begin - holder->shared_blocks, end - begin),
                      into.begin() + (begin - first_block));
    end = begin;
    if (holder->base == kNone) break;
  }
}

std::optional<std::uint32_t> AgentGraph::find_play(std::string_view id) const {
  auto play = std::ranges::find(plays, id, &Play::id);
  if (play == plays.end())
    play = std::ranges::find(plays, without_weka_namespace(id),
                             [](const Play& known) { return without_weka_namespace(known.id); });
  if (play == plays.end()) return std::nullopt;
  return play - plays.begin();
}

}  // namespace servecast::workload
