#pragma once

#include <cstdint>
#include <string_view>

#include "base/words.h"

/// Orders of an engine's waiting queue; each has a case in engine/queue_order.cpp. Those after
/// `priority` are SGLang's alone.
#define SERVECAST_QUEUE_POLICIES(X) \
  X(kFcfs, "fcfs")                  \
  X(kPriority, "priority")          \
  X(kLongestPrefix, "lpm")          \
  X(kDfsWeight, "dfs-weight")       \
  X(kLongestOutput, "lof")          \
  X(kRandom, "random")

namespace servecast {

enum class QueuePolicy : std::uint8_t { SERVECAST_QUEUE_POLICIES(SERVECAST_VALUE) };
inline constexpr std::string_view kQueuePolicyNames = SERVECAST_NAMES(SERVECAST_QUEUE_POLICIES);

}  // namespace servecast
