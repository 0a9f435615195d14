#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"

namespace servecast::kv {

/// One direction of the way to a tier. A rate of 0 has no limit.
struct Bandwidth {
  double bytes_per_second = 0;         ///< of a rank to the host, or of a worker to storage
  double shared_bytes_per_second = 0;  ///< of all the users of a shared tier together
};

struct TierSettings {
  std::int64_t blocks = 0;
  /// One pool serves the whole cluster. Otherwise each rank has its own host pool, and each worker
  /// its own storage.
  bool shared = false;
  Bandwidth down{};
  Bandwidth up{};
  Duration latency{};
};

/// Pulls from the private host pool of another rank.
struct PeerSettings {
  double bytes_per_second = 0;  ///< out of one rank; 0 for no limit
  Duration latency{};
  int gpus_per_rank = 1;  ///< each has a part of every block
};

/// When blocks are copied from the GPU to the host.
enum class WritePolicy : std::uint8_t {
  kThrough,    ///< once computed
  kSelective,  ///< once they enter the GPU cache for a second time
  kBack,       ///< as the GPU evicts them
  kSwap,       ///< likewise, and a private pool forgets the blocks that go back
};

/// The tiers below the GPU caches of one pool of workers.
struct OffloadSettings {
  double block_bytes = 0;  ///< on one GPU
  WritePolicy write = WritePolicy::kThrough;
  TierSettings host{};
  std::optional<TierSettings> storage{};
  std::optional<PeerSettings> peers{};

  bool copies_at_eviction() const { return write >= WritePolicy::kBack; }
};

}  // namespace servecast::kv
