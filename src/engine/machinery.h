#pragma once

#include "kv/block_pool.h"
#include "kv/radix_cache.h"
#include "kv/tiers/tier_pool.h"

namespace servecast::engine {

/// How engines do their work, as opposed to what they decide. Tests swap in the plain twin of each
/// part, and no result may change.
struct Machinery {
  /// Decodes requests in bulk and skips passes in which nothing else happens.
  bool fast_forward = true;
  decltype(&kv::make_extent_pool) make_block_pool = kv::make_extent_pool;
  decltype(&kv::make_radix_tree) make_radix_cache = kv::make_radix_tree;
  decltype(&kv::make_extent_tier) make_tier_pool = kv::make_extent_tier;
};

}  // namespace servecast::engine
