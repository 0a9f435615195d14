#pragma once

#include <cstdint>

#include "routing/decision.h"
#include "workload/request.h"

namespace servecast::routing {

/// A request as a router sees it. It does not say how long the output will be.
struct Call {
  workload::RequestId id = 0;  ///< differs from those of the calls that have not ended
  Time arrival{};
  workload::Path prompt;
  /// Keys, or 0 for none. The sub-agents of one parent have one `sibling_group`.
  std::uint64_t session = 0;
  std::uint64_t sibling_group = 0;
  /// By the time that a policy sees them, `reuse_budget` is set if they give any way to tell it.
  workload::Hints hints{};
  std::int32_t priority = 0;
  std::uint32_t strict_priority = 0;
  std::uint16_t policy_class = 0;  ///< see `Settings::classes`

  /// The rank that it asks for within a worker, modulo their number.
  std::int16_t dp_rank = workload::kAnyRank;
  /// The target that it asks for, which holds for as long as that takes requests.
  TargetId target = kNoTarget;
  bool is_retry = false;
  /// The target that failed it, if that is still to be avoided: it is then the last resort.
  TargetId failed_on = kNoTarget;
};

/// How a request that was placed has ended.
enum class Fate : std::uint8_t {
  kCompleted,
  kFailed,    ///< its target refused it, broke or vanished
  kCanceled,  ///< by its client, which says nothing of the target
  kExpired,   ///< the router never heard
};

/// A request that was placed and has not ended.
struct Booking {
  Call call;
  TargetId target = 0;
  Time placed{};
  Time first_token = kNever;
  Tokens uncached = 0;   ///< what the target was expected to prefill
  Tokens generated = 0;  ///< right once it has ended, and all along with `track_output_blocks`
};

}  // namespace servecast::routing
