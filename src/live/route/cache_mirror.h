#pragma once

#include <cstdint>
#include <memory>

#include "live/events/batch.h"
#include "routing/cache_index.h"

namespace servecast::live::route {

/// Turns one rank's KV events into those of the router's index. An engine's hashes mean nothing to
/// us, so a block is placed by its tokens and its parent, and remembered under its hash.
class CacheMirror {
 public:
  /// A publisher that has stored more, and removed none, has been misheard: all is forgotten.
  static constexpr std::size_t kMaxBlocks = 4 << 20;

  enum class Result : std::uint8_t { kApplied, kOfNoUse, kUnknownParent, kOtherBlockSize };

  CacheMirror(routing::CacheIndex& index, workload::PrefixTree& tree, routing::TargetId target,
              Tokens block_size);
  CacheMirror(const CacheMirror&) = delete;
  CacheMirror& operator=(const CacheMirror&) = delete;
  ~CacheMirror();

  Result apply(const events::Event& event);
  void clear();
  /// Tells the index everything anew, after it has lost this target.
  void restore();

 private:
  struct Block {
    workload::EdgeId edge = 0;  // retained
    std::int32_t number = 0;
    std::uint8_t tiers = 0;  // a bit each. A second store is no second copy, as in Dynamo.
  };
  struct Blocks;

  Result store(const events::Event& event);
  void add_tier(Block& block, kv::Tier tier, std::uint64_t session);
  void remove(std::uint64_t hash, kv::Tier tier);
  void tell(const Block& block, kv::Tier tier, bool stored, std::uint64_t session = 0);

  routing::CacheIndex& index_;
  workload::PrefixTree& tree_;
  routing::TargetId target_;
  Tokens block_size_;
  std::unique_ptr<Blocks> blocks_;
  std::int32_t group_ = 0;  // of the cache that it follows
};

}  // namespace servecast::live::route
