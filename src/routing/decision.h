#pragma once

#include <cstdint>

#include "base/time.h"
#include "workload/request.h"

namespace servecast::routing {

/// Where a request runs.
struct Target {
  std::uint32_t worker = 0;
  std::uint16_t dp_rank = 0;
};

/// A router's number for a target. Whoever drives the router chooses them, and keeps them small.
using TargetId = std::uint32_t;
inline constexpr TargetId kNoTarget = UINT32_MAX;

/// What a router does with a request. One that is queued gets a second decision.
struct Decision {
  enum class Verdict : std::uint8_t { kPlaced, kQueued, kShed, kWithdrawn };
  static constexpr std::int32_t kUnknown = -1;

  workload::RequestId id = 0;
  Verdict verdict = Verdict::kPlaced;
  workload::Reason reason = workload::Reason::kNone;  ///< for shedding it
  TargetId target = kNoTarget;
  Time queued_at = kNever;

  /// The cached blocks, weighted by tier, that the index showed on the target and on the best one.
  std::int32_t selected_blocks = kUnknown;
  std::int32_t best_blocks = kUnknown;
  /// With a session index: the longest of its session's prefixes that the target still held, and
  /// how many targets held any.
  std::int32_t session_blocks = kUnknown;
  std::int32_t session_targets = kUnknown;
  /// A peer whose host memory has more of the prompt than the target has.
  TargetId kv_source = kNoTarget;
};

}  // namespace servecast::routing
