#include "kv/events.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"

namespace servecast::kv {

void EventQueue::store(BlockHasher& hasher, const BlockRange& blocks,
                       std::optional<workload::RequestId> request) {
  const std::int32_t first = std::max(0, blocks.begin - 1);
  const std::vector<BlockHash>& hashes = hasher.hashes({blocks.edge, first, blocks.end});
  for (std::int32_t block = blocks.begin; block < blocks.end; ++block) {
    const BlockHash& hash = hashes[block - first];
    if (++copies_[hash.block] > 1) continue;
    const auto parent = block == 0 ? std::nullopt : std::optional(hashes[block - first - 1].block);
    const bool continues = !events_.empty() && events_.back().kind == Event::Kind::kStored &&
                           events_.back().request == request &&
                           events_.back().blocks.back().block == parent;
    if (!continues) events_.push_back({Event::Kind::kStored, {}, block, parent, request});
    events_.back().blocks.push_back(hash);
  }
}

void EventQueue::evict(BlockHasher& hasher, const BlockRange& blocks) {
  for (const BlockHash& hash : hasher.hashes(blocks) | std::views::reverse) {
    const auto copies = copies_.find(hash.block);
    if (joins_late_ && copies == copies_.end()) continue;
    ensure(copies != copies_.end(), "an evicted block was stored");
    if (--copies->second > 0) continue;
    copies_.erase(copies);
    if (events_.empty() || events_.back().kind != Event::Kind::kRemoved)
      events_.push_back({Event::Kind::kRemoved, {}});
    events_.back().blocks.push_back(hash);
  }
}

std::vector<Event> EventQueue::take() { return std::exchange(events_, {}); }

}  // namespace servecast::kv
