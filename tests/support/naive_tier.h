#pragma once

#include <algorithm>
#include <list>
#include <memory>

#include "kv/tiers/tier_pool.h"
#include "support/naive_caches.h"

namespace servecast::testing {

/// The plain twin of a tier's pool: one record per block, and linear searches.
class NaiveTier final : public kv::TierPool {
 public:
  NaiveTier(workload::PrefixTree& tree, Tokens block_size, std::int64_t blocks)
      : TierPool(blocks), tree_(tree), block_size_(block_size) {}

  static std::unique_ptr<TierPool> make(workload::PrefixTree& tree, Tokens block_size,
                                        std::int64_t blocks) {
    return std::make_unique<NaiveTier>(tree, block_size, blocks);
  }

  void survey(const kv::BlockRange& blocks, std::vector<Run>& runs) override {
    runs.clear();
    for (std::int32_t i = blocks.begin; i < blocks.end; ++i) {
      const auto block = find(blocks, i);
      Run run{key(blocks, i).range()};
      if (block != blocks_.end()) run = {run.blocks, block->state(), block->writer};
      append(runs, run);
    }
  }

  void reserve(const kv::BlockRange& blocks, std::uint32_t writer) override {
    for (std::int32_t i = blocks.begin; i < blocks.end; ++i)
      blocks_.push_back({key(blocks, i), writer});
    pending_ += blocks.size();
    for (empty_ -= blocks.size(); empty_ < 0; ++evictions_)
      erase(std::ranges::find(blocks_, 0, &Block::pins));
  }

  void fill(const kv::BlockRange& blocks) override {
    for (std::int32_t i = blocks.begin; i < blocks.end; ++i, --pending_)
      find(blocks, i)->pending = false;
    tell_stored(blocks);
  }

  void pin(const kv::BlockRange& blocks) override {
    for (std::int32_t i = blocks.begin; i < blocks.end; ++i)
      if (find(blocks, i)->pins++ == 0) --idle_;
  }

  void unpin(const kv::BlockRange& blocks) override {
    for (std::int32_t i = blocks.begin; i < blocks.end; ++i)
      if (--find(blocks, i)->pins == 0) ++idle_;
    renew(blocks);
  }

  void renew(const kv::BlockRange& blocks) override {
    for_idle(blocks, [&](Iterator block) { blocks_.splice(blocks_.end(), blocks_, block); });
  }

  void drop(const kv::BlockRange& blocks) override {
    for_idle(blocks, [&](Iterator block) { erase(block); });
  }

 private:
  struct Block {
    BlockKey key;
    std::uint32_t writer = 0;
    int pins = 1;
    bool pending = true;

    State state() const {
      if (pending) return State::kPending;
      return pins > 0 ? State::kPinned : State::kIdle;
    }
  };
  using Iterator = std::list<Block>::iterator;

  BlockKey key(const kv::BlockRange& blocks, std::int32_t block) const {
    return {tree_, {blocks.edge}, block, block_size_};
  }
  Iterator find(const kv::BlockRange& blocks, std::int32_t block) {
    return std::ranges::find(blocks_, key(blocks, block), &Block::key);
  }

  template <typename Act>
  void for_idle(const kv::BlockRange& blocks, const Act& act) {
    tree_.retain(blocks.edge);
    for (std::int32_t i = blocks.end - 1; i >= blocks.begin; --i)
      if (const auto block = find(blocks, i); block != blocks_.end() && block->pins == 0)
        act(block);
    tree_.release(blocks.edge);
  }

  void erase(Iterator block) {
    tell_evicted(block->key.range());
    blocks_.erase(block);
    --idle_;
    ++empty_;
  }

  workload::PrefixTree& tree_;
  Tokens block_size_;
  std::list<Block> blocks_;  // oldest first
};

}  // namespace servecast::testing
