#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "kv/block_hashes.h"
#include "kv/listener.h"

namespace servecast::kv {

/// A change in what a cache can match.
struct Event {
  enum class Kind : std::uint8_t { kStored, kRemoved };

  Kind kind = Kind::kStored;
  /// Stored blocks are consecutive. Removed ones are in the order evicted.
  std::vector<BlockHash> blocks;

  // Of a store.
  std::int32_t first_block = 0;           ///< its number in the prompt
  std::optional<std::uint64_t> parent{};  ///< the hash of the block before that
  std::optional<workload::RequestId> request{};
};

/// Turns the copies that one cache gains and loses into events: a block is stored with its first
/// copy and removed with its last. They wait here until taken.
class EventQueue {
 public:
  /// One that `joins_late` says nothing of the blocks that were there before it.
  explicit EventQueue(bool joins_late = false) : joins_late_(joins_late) {}

  void store(BlockHasher& hasher, const BlockRange& blocks,
             std::optional<workload::RequestId> request);
  void evict(BlockHasher& hasher, const BlockRange& blocks);

  /// Oldest first. Changes that continue one another are one event.
  std::vector<Event> take();

 private:
  std::unordered_map<std::uint64_t, std::int32_t> copies_;  // by block hash
  std::vector<Event> events_;
  bool joins_late_;
};

}  // namespace servecast::kv
