#pragma once

#include <cstdint>

#include "base/eviction_policy.h"

namespace servecast::kv {

class Future;

/// Which idle blocks the GPU caches of a pool give up first.
struct EvictionSettings {
  EvictionPolicy policy = EvictionPolicy::kLru;
  /// `kMultiLru` halves its counts after this many uses of blocks, as Dynamo's sketch does.
  std::int32_t halving_period = 10 << 21;
  /// What `kBelady` knows. It serves one run.
  Future* future = nullptr;
};

}  // namespace servecast::kv
