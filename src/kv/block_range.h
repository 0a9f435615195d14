#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "workload/prefix_tree.h"

namespace servecast::kv {

/// The blocks [begin, end) of the path through `edge`.
struct BlockRange {
  workload::EdgeId edge = workload::PrefixTree::kRoot;
  std::int32_t begin = 0;
  std::int32_t end = 0;

  std::int32_t size() const { return end - begin; }
};

/// Replaces `parts` with `range` cut by edge, in order. A block belongs to the edge that holds its
/// last token, so a block's number and the edge of its part name it in the whole tree.
inline void split_by_edge(const workload::PrefixTree& tree, Tokens block_size, BlockRange range,
                          std::vector<BlockRange>& parts) {
  parts.clear();
  for (; range.end > range.begin; range.edge = tree.parent(range.edge)) {
    const std::int32_t first = std::max(range.begin, tree.start(range.edge) / block_size);
    if (first >= range.end) continue;
    parts.push_back({range.edge, first, range.end});
    range.end = first;
  }
  std::ranges::reverse(parts);
}

}  // namespace servecast::kv
