#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/slab.h"
#include "kv/block_pool.h"

namespace servecast::kv {
namespace {

using workload::EdgeId;
using workload::Path;
using workload::PrefixTree;

/// One copy of the blocks [begin, end). A block belongs to the edge that holds its last token.
struct Extent {
  EdgeId edge = 0;
  std::int32_t begin = 0;
  std::int32_t end = 0;
  std::int32_t holders = 0;
  // Among the extents of its edge. The halves of a split stay neighbours.
  Extent* older = nullptr;
  Extent* newer = nullptr;
  // In the ring of idle extents.
  Extent* evicted_before = nullptr;
  Extent* evicted_after = nullptr;
  std::uint64_t idle_since = 0;

  std::int32_t size() const { return end - begin; }
};

struct EdgeExtents {
  Extent* oldest = nullptr;
  Extent* newest = nullptr;
};

/// `first` and the pieces that later splits made of it, up to the block `end`.
struct Hold {
  Extent* first;
  std::int32_t end;

  Extent* last() const {
    Extent* piece = first;
    while (piece->end != end) piece = piece->newer;
    return piece;
  }
};

struct Lease {
  Path path;
  boost::container::small_vector<Hold, 3> holds;

  std::int32_t blocks() const { return holds.empty() ? 0 : holds.back().end; }
};

class ExtentPool final : public BlockPool {
 public:
  ExtentPool(PrefixTree& tree, const CacheSettings& settings)
      : BlockPool(tree, settings), block_size_(settings.block_size) {
    idle_ring_.evicted_before = idle_ring_.evicted_after = &idle_ring_;
    idle_ring_.idle_since = kLatest;
  }
  ~ExtentPool() override {
    for (const auto& entry : edges_) tree_.release(entry.first);
  }

  Match match(Path path, std::int32_t most) override {
    Match found;
    walk(path, most, [&](const Extent& extent, std::int32_t begin, std::int32_t end) {
      found.blocks = end;
      if (extent.holders > 0) found.held += end - begin;
    });
    return found;
  }

  void open(LeaseId id, Path path, std::int32_t blocks) override {
    if (id >= leases_.size()) leases_.resize(id + 1);
    Lease& lease = leases_[id];
    lease.path = path;
    walk(path, blocks, [&](Extent& extent, std::int32_t begin, std::int32_t end) {
      Extent& piece = extent.begin < begin ? split(extent, begin) : extent;
      if (end < piece.end) split(piece, end);
      if (piece.holders++ == 0) leave_idle(piece);
      lease.holds.push_back({&piece, end});
    });
    ensure(lease.blocks() == blocks, "a lease opens on cached blocks");
  }

  void publish(LeaseId id, std::int32_t blocks) override {
    Lease& lease = leases_[id];
    if (blocks <= lease.blocks()) return;
    tell_stored(id, {lease.path.edge, lease.blocks(), blocks});
    for (const BlockRange& segment : segments(lease.path, lease.blocks(), blocks)) {
      // Growing an extent is right only while no newer copy could come between in age.
      Extent* last = lease.holds.empty() ? nullptr : lease.holds.back().last();
      if (last && last->edge == segment.edge && last->holders == 1 && !last->newer) {
        last->end = lease.holds.back().end = segment.end;
      } else {
        lease.holds.push_back({&add_extent(segment), segment.end});
      }
    }
  }

  std::int32_t close(LeaseId id) override {
    Lease& lease = leases_[id];
    const std::int32_t blocks = lease.blocks();
    for (const Hold& hold : lease.holds | std::views::reverse) {
      for (Extent* piece = hold.last();; piece = piece->older) {
        if (--piece->holders == 0) join_idle(*piece, idle_ring_, ++clock_);
        if (piece == hold.first) break;
      }
    }
    lease.holds.clear();
    return blocks;
  }

 protected:
  void evict(std::int64_t count) override {
    while (count > 0 && idle_ > 0) {
      Extent& victim = *idle_ring_.evicted_after;
      if (const std::int64_t blocks = evict_checkpoint_before(victim.idle_since); blocks > 0) {
        count -= blocks;
        continue;
      }
      const auto taken = static_cast<std::int32_t>(std::min<std::int64_t>(count, victim.size()));
      tell_evicted({victim.edge, victim.end - taken, victim.end});
      if (count < victim.size()) {
        victim.end -= taken;
        idle_ -= count;
        empty_ += count;
        return;
      }
      count -= victim.size();
      empty_ += victim.size();
      leave_idle(victim);
      remove_extent(victim);
    }
  }

 private:
  /// The blocks [begin, end) of `path` by edge, in order; valid until the next call.
  const std::vector<BlockRange>& segments(Path path, std::int32_t begin, std::int32_t end) {
    split_by_edge(tree_, block_size_, {path.edge, begin, end}, segments_);
    return segments_;
  }

  /// Visits the oldest copies of the cached leading blocks of `path`, a range at a time.
  template <typename Visit>
  void walk(Path path, std::int32_t most, const Visit& visit) {
    for (const BlockRange& segment : segments(path, 0, most)) {
      const auto known = edges_.find(segment.edge);
      if (known == edges_.end()) return;
      Extent* oldest = known->second.oldest;  // of those that reach past the blocks visited
      for (std::int32_t block = segment.begin; block < segment.end;) {
        while (oldest && oldest->end <= block) oldest = oldest->newer;
        std::int32_t end = segment.end;
        Extent* copy = oldest;
        for (; copy && (copy->begin > block || copy->end <= block); copy = copy->newer)
          if (copy->begin > block) end = std::min(end, copy->begin);  // an older copy takes over
        if (!copy) return;
        end = std::min(end, copy->end);
        visit(*copy, block, end);
        block = end;
      }
    }
  }

  Extent& add_extent(const BlockRange& segment) {
    const auto [entry, is_new] = edges_.try_emplace(segment.edge);
    if (is_new) tree_.retain(segment.edge);
    EdgeExtents& list = entry->second;
    Extent& extent = extents_.take();
    extent = {segment.edge, segment.begin, segment.end, 1, list.newest};
    (list.newest ? list.newest->newer : list.oldest) = &extent;
    list.newest = &extent;
    return extent;
  }

  void remove_extent(Extent& extent) {
    const auto entry = edges_.find(extent.edge);
    (extent.older ? extent.older->newer : entry->second.oldest) = extent.newer;
    (extent.newer ? extent.newer->older : entry->second.newest) = extent.older;
    if (!entry->second.oldest) {
      edges_.erase(entry);
      tree_.release(extent.edge);
    }
    extents_.give_back(extent);
  }

  /// Cuts `front` at `block` and returns the rest.
  Extent& split(Extent& front, std::int32_t block) {
    Extent& back = extents_.take();
    back = {front.edge, block, front.end, front.holders, &front, front.newer};
    (front.newer ? front.newer->older : edges_.find(front.edge)->second.newest) = &back;
    front.newer = &back;
    front.end = block;
    if (back.holders == 0) {
      idle_ -= back.size();
      join_idle(back, front, front.idle_since);
    }
    return back;
  }

  /// `extent` will be evicted just before `next`.
  void join_idle(Extent& extent, Extent& next, std::uint64_t since) {
    extent.idle_since = since;
    extent.evicted_after = &next;
    extent.evicted_before = next.evicted_before;
    extent.evicted_before->evicted_after = next.evicted_before = &extent;
    idle_ += extent.size();
  }

  void leave_idle(const Extent& extent) {
    extent.evicted_before->evicted_after = extent.evicted_after;
    extent.evicted_after->evicted_before = extent.evicted_before;
    idle_ -= extent.size();
  }

  Tokens block_size_;
  Slab<Extent> extents_;
  boost::unordered_flat_map<EdgeId, EdgeExtents> edges_;
  Extent idle_ring_;  // the sentinel: what follows it is evicted first
  std::vector<Lease> leases_;
  std::vector<BlockRange> segments_;
};

}  // namespace

std::unique_ptr<BlockPool> make_extent_pool(PrefixTree& tree, const CacheSettings& settings) {
  return std::make_unique<ExtentPool>(tree, settings);
}

}  // namespace servecast::kv
