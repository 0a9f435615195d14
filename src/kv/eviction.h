#pragma once

#include <cstdint>

namespace servecast::kv {

enum class EvictionPolicy : std::uint8_t { kLru, kLfu, kMultiLru, kPriority, kBelady };

/// Which idle blocks the GPU caches of a pool give up first.
struct EvictionSettings {
  EvictionPolicy policy = EvictionPolicy::kLru;
};

}  // namespace servecast::kv
