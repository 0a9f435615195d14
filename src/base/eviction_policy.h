#pragma once

#include <cstdint>
#include <string_view>

#include "base/words.h"

/// Each with the function of kv/eviction that makes it.
#define SERVECAST_EVICTION_POLICIES(X)      \
  X(kLru, "lru", make_lru)                  \
  X(kLfu, "lfu", make_lfu)                  \
  X(kMultiLru, "multi_lru", make_multi_lru) \
  X(kPriority, "priority", make_priority)   \
  X(kBelady, "belady", make_belady)

namespace servecast {

enum class EvictionPolicy : std::uint8_t { SERVECAST_EVICTION_POLICIES(SERVECAST_VALUE) };
inline constexpr std::string_view kEvictionPolicyNames =
    SERVECAST_NAMES(SERVECAST_EVICTION_POLICIES);
constexpr std::string_view name_of(EvictionPolicy policy) {
  return word_for(policy, kEvictionPolicyNames);
}

}  // namespace servecast
