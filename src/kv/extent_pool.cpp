#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "base/slab.h"
#include "kv/block_pool.h"
#include "kv/eviction/ranking.h"

namespace servecast::kv {
namespace {

using workload::EdgeId;
using workload::Path;
using workload::PrefixTree;

/// An idle extent's place under `lru`.
struct RingLink {
  RingLink* evicted_before = this;
  RingLink* evicted_after = this;
  std::uint64_t idle_since = std::numeric_limits<std::uint64_t>::max();
};

/// One copy of the blocks [begin, end). A block belongs to the edge that holds its last token.
template <typename Place>
struct BasicExtent : Place {
  EdgeId edge = 0;
  std::int32_t begin = 0;
  std::int32_t end = 0;
  std::int32_t holders = 0;
  // Among the extents of its edge. The halves of a split stay neighbours.
  BasicExtent* older = nullptr;
  BasicExtent* newer = nullptr;

  std::int32_t size() const { return end - begin; }
};

/// `lru` keeps its idle extents in a ring, and pays nothing for the other policies, which rank
/// them.
template <bool kRanked>
class ExtentPool final : public BlockPool {
  using Extent = BasicExtent<std::conditional_t<kRanked, Ranked, RingLink>>;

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

 public:
  ExtentPool(PrefixTree& tree, const CacheSettings& settings)
      : BlockPool(tree, settings), block_size_(settings.block_size) {}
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

  void share(LeaseId id, LeaseId owner, std::span<const BlockRange> parts) override {
    if (id >= leases_.size()) leases_.resize(id + 1);
    for (const BlockRange& part : parts) {
      for (const Hold& hold : leases_[owner].holds) {
        const std::int32_t end = std::min(hold.end, part.end);
        if (std::max(hold.first->begin, part.begin) >= end) continue;
        Extent* piece = hold.first;
        while (piece->end <= part.begin) piece = piece->newer;
        if (piece->begin < part.begin) piece = &split(*piece, part.begin);
        leases_[id].holds.push_back({piece, end});
        for (; piece->end < end; piece = piece->newer) ++piece->holders;
        if (end < piece->end) split(*piece, end);
        ++piece->holders;
      }
    }
  }

  void publish(LeaseId id, std::int32_t blocks) override {
    Lease& lease = leases_[id];
    if (blocks <= lease.blocks()) return;
    tell_stored(id, {lease.path.edge, lease.blocks(), blocks});
    for (const BlockRange& segment : segments(lease.path, lease.blocks(), blocks)) {
      // Growing an extent is right only while no newer copy could come between in age.
      Extent* last = lease.holds.empty() ? nullptr : lease.holds.back().last();
      if (last && last->edge == segment.edge && may_grow(*last)) {
        last->end = lease.holds.back().end = segment.end;
      } else {
        lease.holds.push_back({&add_extent(segment), segment.end});
      }
    }
  }

  std::int32_t close(LeaseId id) override {
    Lease& lease = leases_[id];
    const std::int32_t blocks = lease.blocks();
    if constexpr (kRanked)
      if (tenant(id).uses) credit_blocks(id);
    for (const Hold& hold : lease.holds | std::views::reverse) {
      for (Extent* piece = hold.last();; piece = piece->older) {
        if (--piece->holders == 0) join_idle(*piece);
        if (piece == hold.first) break;
      }
    }
    lease.holds.clear();
    return blocks;
  }

 protected:
  void evict(std::int64_t count) override {
    while (count > 0 && idle_ > 0) {
      Extent* next = choose_victim(count);
      if (!next) continue;
      Extent& victim = *next;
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
    extent = {{}, segment.edge, segment.begin, segment.end, 1, list.newest};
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
    back = {{}, front.edge, block, front.end, front.holders, &front, front.newer};
    (front.newer ? front.newer->older : edges_.find(front.edge)->second.newest) = &back;
    front.newer = &back;
    front.end = block;
    if constexpr (kRanked) back.standing = front.standing;
    if (back.holders == 0) split_idle(front, back);
    return back;
  }

  /// New blocks cannot share the standing of used ones.
  static bool may_grow(const Extent& extent) {
    if constexpr (kRanked)
      if (extent.standing.credited) return false;
    return extent.holders == 1 && !extent.newer;
  }

  void credit_blocks(LeaseId id) {
    const Lease& lease = leases_[id];
    const Appraisal& appraisal = appraise(id, lease.path, lease.blocks());
    idle_order_.demote(appraisal.lapsed, *ranking_);
    auto credit = appraisal.credits.begin();
    for (const Hold& hold : lease.holds) {
      for (Extent* piece = hold.first;; piece = piece->newer) {
        if (credit->end == piece->begin) ++credit;
        if (credit->end < piece->end) split(*piece, credit->end);
        ranking_->credit(piece->standing, *credit);
        if (piece->end == hold.end) break;
      }
    }
  }

  /// The idle extent to go next, unless it evicts a checkpoint instead and takes that off `count`.
  Extent* choose_victim(std::int64_t& count) {
    std::int64_t blocks = 0;
    if constexpr (kRanked) {
      Extent* first = idle_order_.first(*ranking_);
      blocks = evict_checkpoint_before(first ? first->precedence : kLastPrecedence);
      if (blocks == 0) return first;
    } else {
      RingLink* first = idle_order_.evicted_after;
      blocks = evict_checkpoint_before(first->idle_since);
      if (blocks == 0) return static_cast<Extent*>(first);
    }
    count -= blocks;
    return nullptr;
  }

  void join_idle(Extent& extent) {
    idle_ += extent.size();
    if constexpr (kRanked) {
      // It takes a stamp for each block, so that its pieces can have their own.
      idle_order_.insert(extent, ranking_->precedence(extent.standing, clock_ + 1));
      clock_ += extent.size();
    } else {
      link_before(extent, idle_order_, ++clock_);
    }
  }

  /// `back`, just cut from `front`, will be evicted just before it.
  void split_idle(Extent& front, Extent& back) {
    if constexpr (kRanked) {
      Precedence precedence = front.precedence;
      idle_order_.erase(front);
      idle_order_.insert(back, precedence);
      precedence.stamp += back.size();
      idle_order_.insert(front, precedence);
    } else {
      link_before(back, front, front.idle_since);
    }
  }

  static void link_before(RingLink& link, RingLink& next, std::uint64_t since) {
    link = {next.evicted_before, &next, since};
    link.evicted_before->evicted_after = next.evicted_before = &link;
  }

  void leave_idle(Extent& extent) {
    idle_ -= extent.size();
    if constexpr (kRanked) {
      idle_order_.erase(extent);
    } else {
      extent.evicted_before->evicted_after = extent.evicted_after;
      extent.evicted_after->evicted_before = extent.evicted_before;
    }
  }

  Tokens block_size_;
  Slab<Extent> extents_;
  boost::unordered_flat_map<EdgeId, EdgeExtents> edges_;
  // The ring is known by its sentinel: what follows that is evicted first.
  std::conditional_t<kRanked, IdleOrder<Extent>, RingLink> idle_order_;
  std::vector<Lease> leases_;
  std::vector<BlockRange> segments_;
};

}  // namespace

std::unique_ptr<BlockPool> make_extent_pool(PrefixTree& tree, const CacheSettings& settings) {
  if (settings.eviction.policy == EvictionPolicy::kLru)
    return std::make_unique<ExtentPool<false>>(tree, settings);
  return std::make_unique<ExtentPool<true>>(tree, settings);
}

}  // namespace servecast::kv
