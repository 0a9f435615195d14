#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.h"
#include "kv/block_range.h"
#include "kv/cache.h"

namespace servecast::kv {

class Port;

/// One transfer of blocks between two tiers.
struct Job {
  enum class Kind : std::uint8_t {
    kStore,  ///< from the GPU to the host
    kLoad,   ///< and back
    kWrite,  ///< from the host to storage
    kRead,   ///< and back
    kPull,   ///< to the host from that of another rank
  };

  Kind kind = Kind::kStore;
  Port* port = nullptr;
  Port* source = nullptr;   ///< of a pull
  bool is_partial = false;  ///< a pull that brings less than the host lacked
  std::optional<workload::RequestId> request{};
  /// Holds a store's blocks on the GPU. Without one, reusing them waits for the store.
  std::optional<LeaseId> lease{};
  /// Its request still holds them, so an evicted block with the same key is another copy.
  bool request_holds = false;
  std::vector<BlockRange> parts{};  ///< each on one edge
  std::int64_t pass = 0;            ///< a store that a pass plans is submitted as that ends
  Time submitted = kNever;
  /// As foreseen when it was submitted; on a contended link it may end earlier or later.
  Time end = kNever;

  bool stores_idle_blocks() const { return kind == Kind::kStore && !lease && !request_holds; }
  std::int64_t blocks() const {
    std::int64_t count = 0;
    for (const BlockRange& part : parts) count += part.size();
    return count;
  }
};

}  // namespace servecast::kv
