#pragma once

// The plain twins of the eviction policies: a block at a time.

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "kv/eviction/ranking.h"

namespace servecast::testing {

/// A block's number and the edge of its last token. It keeps that edge alive.
class BlockKey {
 public:
  BlockKey(workload::PrefixTree& tree, workload::Path path, std::int32_t block, Tokens block_size)
      : edge_(tree.edge_at(path, (block + 1) * block_size - 1)),
        block_(block),
        reference_(nullptr, [&tree, edge = edge_](void*) { tree.release(edge); }) {
    tree.retain(edge_);
  }
  bool operator==(const BlockKey& other) const {
    return edge_ == other.edge_ && block_ == other.block_;
  }
  kv::BlockRange range() const { return {edge_, block_, block_ + 1}; }

 private:
  workload::EdgeId edge_;
  std::int32_t block_;
  std::shared_ptr<void> reference_;
};

class NaivePolicy {
 public:
  explicit NaivePolicy(const kv::CacheSettings& settings) : settings_(settings) {}

  /// Counts a use of a block, and returns what the policy sets blocks apart by. `belady` takes that
  /// from `appraisal`; a test of its own compares it with the best possible.
  kv::Worth use(const BlockKey& key, kv::Standing& standing, const kv::Tenant& tenant,
                const kv::Appraisal& appraisal) {
    const bool is_new = !std::exchange(standing.credited, true);
    switch (settings_.eviction.policy) {
      case EvictionPolicy::kLfu:
        standing.worth = is_new ? 1 : standing.worth + 1;
        return 0;
      case EvictionPolicy::kPriority:
        if (is_new || tenant.priority > standing.worth) standing.worth = tenant.priority;
        standing.pinned_until = std::max(standing.pinned_until, *settings_.now + tenant.pin);
        return 0;
      case EvictionPolicy::kMultiLru:
        return standing.worth = count_use(key);
      default:
        const kv::Worth credit = std::ranges::find_if(appraisal.credits, [&](const kv::Credit& c) {
                                   return c.end > key.range().begin;
                                 })->worth;
        if (credit <= 0) standing.worth = credit;
        return credit;
    }
  }

  /// After all the uses of one request.
  void age() {
    if (uses_ < settings_.eviction.halving_period) return;
    uses_ = 0;
    for (auto& [key, count] : history_) count /= 2;
  }

 private:
  kv::Worth count_use(const BlockKey& key) {
    ++uses_;
    auto known = std::ranges::find(history_, key, &std::pair<BlockKey, int>::first);
    if (known == history_.end()) known = history_.insert(known, {key, 0});
    const int count = known->second = std::min(known->second + 1, 15);
    return (count >= 3 ? 1 : 0) + (count >= 8 ? 1 : 0) + (count >= 15 ? 1 : 0);
  }

  kv::CacheSettings settings_;
  std::vector<std::pair<BlockKey, int>> history_;
  int uses_ = 0;
};

/// What the plain twins of the caches share.
template <typename Base>
class NaiveCache : public Base {
 protected:
  NaiveCache(workload::PrefixTree& tree, const kv::CacheSettings& settings)
      : Base(tree, settings), policy_(settings) {}

  kv::Precedence precedence(const kv::Standing& standing, std::uint64_t stamp) const {
    return this->ranking_ ? this->ranking_->precedence(standing, stamp)
                          : kv::Precedence{.stamp = stamp};
  }
  std::int64_t evict_checkpoint_ahead_of(const kv::Precedence& precedence) {
    return this->ranking_ ? this->evict_checkpoint_before(precedence)
                          : this->evict_checkpoint_before(precedence.stamp);
  }

  /// Credits the blocks of a lease, and calls `part` with each that is set apart from the last.
  template <typename Blocks, typename Part>
  void credit(kv::LeaseId id, workload::Path path, const Blocks& blocks, const Part& part) {
    if (!this->ranking_ || !this->tenant(id).uses) return;
    const kv::Appraisal& appraisal =
        this->appraise(id, path, static_cast<std::int32_t>(blocks.size()));
    kv::Worth last = 0;
    for (const auto& block : blocks) {
      const kv::Worth worth = policy_.use(block->key, block->standing, this->tenant(id), appraisal);
      if (std::exchange(last, worth) != worth) part(block);
    }
    policy_.age();
  }

 private:
  NaivePolicy policy_;
};

}  // namespace servecast::testing
