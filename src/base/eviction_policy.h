#pragma once

#include <cstdint>
#include <string_view>

#include "base/words.h"

namespace servecast {

/// Each but the first has a file in kv/eviction.
enum class EvictionPolicy : std::uint8_t { kLru, kLfu, kMultiLru, kPriority, kBelady };
inline constexpr std::string_view kEvictionPolicyNames = "lru lfu multi_lru priority belady";
constexpr std::string_view name_of(EvictionPolicy policy) {
  return word_for(policy, kEvictionPolicyNames);
}
static_assert(name_of(EvictionPolicy::kBelady) == "belady");

}  // namespace servecast
