#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "routing/block_sets.h"

namespace servecast::routing {

/// What targets are assumed to cache because they were sent it.
class RoutedPrompts {
 public:
  /// It forgets a prompt after `ttl` or, without one, once its target would have evicted it.
  RoutedPrompts(workload::PrefixTree& tree, Tokens block_size, std::optional<Duration> ttl)
      : tree_(tree), block_size_(block_size), ttl_(ttl), blocks_(tree) {}

  const BlockSets& blocks() const { return blocks_; }
  void add(TargetId target, Parts prompt, std::int64_t capacity, Time now);
  void expire(Time now);
  void clear(TargetId target);

 private:
  /// The last part of a prompt names all of it, and `blocks_` keeps its edge alive.
  struct Sent {
    TargetId target;
    kv::BlockRange blocks;
    Time at;
  };
  struct Cache {
    std::deque<Sent> sent;  // oldest first
    std::int64_t blocks = 0;
  };

  std::int32_t remove(TargetId target, const kv::BlockRange& blocks);
  void trim(Cache& cache, std::int64_t capacity);

  workload::PrefixTree& tree_;
  Tokens block_size_;
  std::optional<Duration> ttl_;
  BlockSets blocks_;
  std::deque<Sent> expiring_;  // with a `ttl_`
  std::deque<Cache> caches_;   // without; by target
  std::vector<kv::BlockRange> parts_;
};

}  // namespace servecast::routing
