#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "kv/cache.h"
#include "workload/prefix_tree.h"

namespace servecast::kv {

/// One rank's KV blocks, kept as vLLM and TensorRT-LLM keep them.
///
/// A cached block has a key. Allocation takes empty blocks and then evicts those idle longest. A
/// key may have several copies; a lookup finds the oldest.
class BlockPool : public Cache {
 public:
  struct Match {
    std::int32_t blocks = 0;  ///< the leading run that is cached
    std::int32_t held = 0;    ///< of those, the ones that some request holds
  };

  /// Looks at the first `most` blocks of `path`, changing nothing.
  virtual Match match(workload::Path path, std::int32_t most) = 0;
  /// Holds the first `blocks` of `path`, which `match` has just found. The caller keeps `path`
  /// referenced until it closes the lease.
  virtual void open(LeaseId lease, workload::Path path, std::int32_t blocks) = 0;
  /// Holds those of `parts`, which are in order, that `owner` has keyed. It can only be closed.
  virtual void share(LeaseId lease, LeaseId owner, std::span<const BlockRange> parts) = 0;
  /// Keys anonymous blocks until the lease has the first `blocks` of its path.
  virtual void publish(LeaseId lease, std::int32_t blocks) = 0;
  /// Lets go of the lease's blocks, last first, and returns their number.
  virtual std::int32_t close(LeaseId lease) = 0;

 protected:
  using Cache::Cache;
};

/// Keeps ranges of blocks, so that its cost follows requests and not their lengths.
std::unique_ptr<BlockPool> make_extent_pool(workload::PrefixTree& tree,
                                            const CacheSettings& settings);

}  // namespace servecast::kv
