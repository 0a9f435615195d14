#include <algorithm>
#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>

#include "base/error.h"
#include "base/slab.h"
#include "kv/tiers/tier_pool.h"

namespace servecast::kv {
namespace {

using workload::EdgeId;
using workload::PrefixTree;

using IdleHook = boost::intrusive::list_base_hook<>;

/// Blocks of one edge that are alike, and next to each other in the order of eviction if idle.
struct Extent : IdleHook {
  BlockRange blocks;
  std::int32_t pins = 0;
  std::uint32_t writer = 0;
  bool pending = false;
  Extent* next = nullptr;  // on its edge, by position

  TierPool::State state() const {
    if (pending) return TierPool::State::kPending;
    return pins > 0 ? TierPool::State::kPinned : TierPool::State::kIdle;
  }
};

class ExtentTier final : public TierPool {
 public:
  ExtentTier(PrefixTree& tree, Tokens block_size, std::int64_t blocks)
      : TierPool(blocks), tree_(tree), block_size_(block_size) {}
  ~ExtentTier() override {
    for (const auto& entry : first_of_edge_) tree_.release(entry.first);
  }

  void survey(const BlockRange& blocks, std::vector<Run>& runs) override {
    runs.clear();
    split_by_edge(tree_, block_size_, blocks, parts_);
    for (BlockRange rest : parts_) {
      for (const Extent* extent = first_of(rest.edge); extent && rest.size() > 0;
           extent = extent->next) {
        const std::int32_t begin = std::clamp(extent->blocks.begin, rest.begin, rest.end);
        const std::int32_t end = std::clamp(extent->blocks.end, rest.begin, rest.end);
        if (begin > rest.begin) append(runs, {{rest.edge, rest.begin, begin}});
        if (end > begin) append(runs, {{rest.edge, begin, end}, extent->state(), extent->writer});
        rest.begin = end;
      }
      if (rest.size() > 0) append(runs, {rest});
    }
  }

  void reserve(const BlockRange& blocks, std::uint32_t writer) override {
    ensure(blocks.size() <= available(), "a tier reserves only the room that it has");
    tree_.retain(blocks.edge);  // its caller may hold it only through the blocks that are evicted
    evict(blocks.size() - empty_);
    empty_ -= blocks.size();
    pending_ += blocks.size();
    split_by_edge(tree_, block_size_, blocks, parts_);
    for (const BlockRange& part : parts_) {
      const auto [entry, is_new] = first_of_edge_.try_emplace(part.edge, nullptr);
      if (is_new) tree_.retain(part.edge);
      Extent** link = &entry->second;
      while (*link && (*link)->blocks.begin < part.begin) link = &(*link)->next;
      Extent& extent = extents_.take();
      extent = {{}, part, 1, writer, true, *link};
      *link = &extent;
    }
    tree_.release(blocks.edge);
  }

  void fill(const BlockRange& blocks) override {
    for (Extent* extent : cut_out(blocks)) extent->pending = false;
    pending_ -= blocks.size();
    tell_stored(blocks);
  }

  void pin(const BlockRange& blocks) override {
    for (Extent* extent : cut_out(blocks))
      if (extent->pins++ == 0) leave_idle(*extent);
  }

  void unpin(const BlockRange& blocks) override {
    for (Extent* extent : cut_out(blocks) | std::views::reverse)
      if (--extent->pins == 0) become_newest(*extent);
  }

  void renew(const BlockRange& blocks) override {
    for (Extent* extent : cut_out(blocks) | std::views::reverse) {
      if (extent->pins > 0) continue;
      leave_idle(*extent);
      become_newest(*extent);
    }
  }

  void drop(const BlockRange& blocks) override {
    for (Extent* extent : cut_out(blocks) | std::views::reverse)
      if (extent->pins == 0) trim(*extent, extent->blocks.size());
  }

 private:
  Extent* first_of(EdgeId edge) const {
    const auto entry = first_of_edge_.find(edge);
    return entry == first_of_edge_.end() ? nullptr : entry->second;
  }

  /// The extents within `blocks`, in order, after cutting those that reach beyond.
  const std::vector<Extent*>& cut_out(const BlockRange& blocks) {
    found_.clear();
    split_by_edge(tree_, block_size_, blocks, parts_);
    for (const BlockRange& part : parts_) {
      for (Extent* extent = first_of(part.edge); extent && extent->blocks.begin < part.end;
           extent = extent->next) {
        if (extent->blocks.end <= part.begin) continue;
        if (extent->blocks.begin < part.begin) extent = &split(*extent, part.begin);
        if (extent->blocks.end > part.end) split(*extent, part.end);
        found_.push_back(extent);
      }
    }
    return found_;
  }

  /// Cuts `front` at `block` and returns the rest.
  Extent& split(Extent& front, std::int32_t block) {
    Extent& back = extents_.take();
    back = front;  // a hook does not copy its links
    back.blocks.begin = front.blocks.end = block;
    front.next = &back;
    if (front.pins == 0) idle_order_.insert(idle_order_.iterator_to(front), back);
    return back;
  }

  void become_newest(Extent& extent) {
    idle_ += extent.blocks.size();
    Extent* next = extent.next;
    if (next && !idle_order_.empty() && next == &idle_order_.back() &&
        next->blocks.begin == extent.blocks.end && next->writer == extent.writer) {
      idle_order_.pop_back();
      extent.blocks.end = next->blocks.end;
      extent.next = next->next;
      extents_.give_back(*next);
    }
    idle_order_.push_back(extent);
  }

  void leave_idle(Extent& extent) {
    idle_order_.erase(idle_order_.iterator_to(extent));
    idle_ -= extent.blocks.size();
  }

  void evict(std::int64_t count) {
    while (count > 0) {
      Extent& victim = idle_order_.front();
      const auto taken =
          static_cast<std::int32_t>(std::min<std::int64_t>(count, victim.blocks.size()));
      trim(victim, taken);
      evictions_ += taken;
      count -= taken;
    }
  }

  /// Empties the last `count` blocks of an idle extent.
  void trim(Extent& extent, std::int32_t count) {
    BlockRange& blocks = extent.blocks;
    blocks.end -= count;
    idle_ -= count;
    empty_ += count;
    tell_evicted({blocks.edge, blocks.end, blocks.end + count});
    if (blocks.size() > 0) return;
    leave_idle(extent);
    const auto entry = first_of_edge_.find(blocks.edge);
    Extent** link = &entry->second;
    while (*link != &extent) link = &(*link)->next;
    *link = extent.next;
    extents_.give_back(extent);
    if (entry->second) return;
    first_of_edge_.erase(entry);
    tree_.release(blocks.edge);
  }

  PrefixTree& tree_;
  Tokens block_size_;
  Slab<Extent> extents_;
  boost::unordered_flat_map<EdgeId, Extent*> first_of_edge_;
  boost::intrusive::list<Extent> idle_order_;  // oldest first
  std::vector<BlockRange> parts_;
  std::vector<Extent*> found_;
};

}  // namespace

std::unique_ptr<TierPool> make_extent_tier(PrefixTree& tree, Tokens block_size,
                                           std::int64_t blocks) {
  return std::make_unique<ExtentTier>(tree, block_size, blocks);
}

}  // namespace servecast::kv
