#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/words.h"

/// Each with the function of routing/policies that makes it, and with what it `Reads`.
#define SERVECAST_ROUTER_POLICIES(X)                                  \
  X(kRoundRobin, "round_robin", make_round_robin, kLoads)             \
  X(kRandom, "random", make_random, kLoads)                           \
  X(kPowerOfTwo, "power_of_two", make_power_of_two, kLoads)           \
  X(kLeastLoaded, "least_loaded", make_least_loaded, kLoads)          \
  X(kCacheAware, "cache_aware", make_cache_aware, kCaches)            \
  X(kKvRouter, "kv_router", make_kv_router, kCaches)                  \
  X(kThompsonNat, "thompson_nat", make_thompson_nat, kCachesAndHints) \
  X(kThompson, "thompson", make_thompson, kCachesAndHints)

/// Orders of a router's queue; each has a case in routing/queue.cpp.
#define SERVECAST_ROUTER_QUEUE_POLICIES(X) \
  X(kFcfs, "fcfs")                         \
  X(kLcfs, "lcfs")                         \
  X(kWspt, "wspt")                         \
  X(kEdf, "edf")

namespace servecast::config {

enum class RouterPolicy : std::uint8_t { SERVECAST_ROUTER_POLICIES(SERVECAST_VALUE) };
inline constexpr std::string_view kRouterPolicyNames = SERVECAST_NAMES(SERVECAST_ROUTER_POLICIES);
constexpr std::string_view name_of(RouterPolicy policy) {
  return word_for(policy, kRouterPolicyNames);
}

/// What a policy may decide by. Any may read loads; an index of caches is kept only if it is read.
enum class Reads : std::uint8_t { kLoads, kCaches, kCachesAndHints };
constexpr Reads reads(RouterPolicy policy) {
#define SERVECAST_READS(value, name, make, what) Reads::what,
  constexpr std::array kReads = {SERVECAST_ROUTER_POLICIES(SERVECAST_READS)};
#undef SERVECAST_READS
  return kReads.at(static_cast<std::size_t>(policy));
}

enum class RouterQueuePolicy : std::uint8_t { SERVECAST_ROUTER_QUEUE_POLICIES(SERVECAST_VALUE) };
inline constexpr std::string_view kRouterQueuePolicyNames =
    SERVECAST_NAMES(SERVECAST_ROUTER_QUEUE_POLICIES);

}  // namespace servecast::config
