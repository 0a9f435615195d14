#pragma once

#include <cstdint>
#include <memory>

#include "kv/cache.h"
#include "workload/prefix_tree.h"

namespace servecast::kv {

/// One rank's KV pages, kept as SGLang keeps them.
///
/// SGLang calls a block a page. Cached pages are in a radix tree, where requests lock the path that
/// they use. Eviction takes the unlocked leaf with the oldest stamp. Where nodes begin and end is
/// part of the state, since a partial match renews a whole node.
class RadixCache : public Cache {
 public:
  struct Match {
    std::int32_t pages = 0;     ///< the leading run that is cached
    std::int32_t unlocked = 0;  ///< of those, the ones that no request has locked
  };

  /// Looks at the first `most` pages of `path`, changing nothing.
  virtual Match match(workload::Path path, std::int32_t most) = 0;
  /// Stamps and locks what `match` finds, splitting the last node, and returns its pages. The
  /// caller keeps `path` referenced until it unlocks.
  virtual std::int32_t lock(LeaseId lease, workload::Path path, std::int32_t most) = 0;
  /// Moves anonymous pages into the tree until the lease has the first `pages` of its path, and
  /// frees those that the tree has already. Stamps the path if that adds any, or if `renew`.
  virtual void insert(LeaseId lease, std::int32_t pages, bool renew) = 0;
  /// Returns the pages that the lease had locked.
  virtual std::int32_t unlock(LeaseId lease) = 0;

 protected:
  using Cache::Cache;
};

/// Keeps ranges of pages, so that its cost follows requests and not their lengths.
std::unique_ptr<RadixCache> make_radix_tree(workload::PrefixTree& tree,
                                            const CacheSettings& settings);

}  // namespace servecast::kv
