#pragma once

#include <cstdint>

#include "base/time.h"
#include "base/units.h"
#include "workload/prefix_tree.h"

namespace servecast::workload {

/// Requests are numbered from 0 in order of arrival.
using RequestId = std::uint32_t;

/// Why a request is sent. Only `kProfile` requests are measured; the others warm the caches.
enum class Phase : std::uint8_t { kProfile, kPrimer, kWarmup };

inline constexpr std::int16_t kAnyRank = -1;

/// What a client says of the calls to come, for a router to plan by.
struct Hints {
  std::uint64_t prefix = 0;         ///< equal for calls that share one; 0 for none
  std::int32_t total_requests = 0;  ///< with that prefix; 0 if unknown
  std::int32_t reuse_budget = -1;   ///< those after this one; negative if unknown
  Tokens output_tokens = 0;         ///< expected; 0 if unknown
  float interarrival_ms = -1;       ///< from its end to the next call; negative if unknown
  float latency_sensitivity = 0;    ///< higher is more urgent

  bool operator==(const Hints&) const = default;
};

/// What a client sends.
struct Request {
  RequestId id = 0;
  Time arrival{};
  /// The prompt and then the output. The sender holds a reference until the request ends.
  Path tokens;
  Tokens prompt_tokens = 0;  ///< at least 1
  Tokens output_tokens = 0;
  /// The output was authored, so other requests may hit it while it is generated.
  bool output_is_shared = false;
  std::int32_t priority = 0;  ///< higher is more urgent
  /// The workload's own numbers, which it turns into an `Identity`.
  std::uint32_t session = 0;
  std::uint32_t turn = 0;
  /// `session` is an authored id or a real conversation, and not only a label for reports.
  bool has_session = false;
  Phase phase = Phase::kProfile;
  /// The ranks that it prefers within its workers, modulo their number.
  std::int16_t dp_rank = kAnyRank;
  std::int16_t prefill_dp_rank = kAnyRank;  ///< unset, `dp_rank` holds there too
  std::uint16_t policy_class = 0;           ///< 0 for none; else the workload's number for its name
  std::uint32_t strict_priority = 0;        ///< for a router's queue; higher leaves first
  /// How long a cache that evicts by priority keeps its prompt once it has ended.
  Duration cache_pin{};
  /// Equal for the sub-agents of one parent; 0 for others.
  std::uint64_t sibling_group = 0;
  Hints hints{};
  bool is_retry = false;  ///< the server sends it again, as its worker was lost
};

enum class Status : std::uint8_t { kCompleted, kRejected, kCanceled, kFailed };

/// Why a request can never run, why it was lost, or why a router turned it away.
enum class Reason : std::uint8_t {
  kNone,
  kOverContext,      ///< the prompt leaves no room in the context
  kOverKvCapacity,   ///< it needs more KV than a rank has
  kOverTokenBudget,  ///< the prompt exceeds one pass's tokens, and chunking is off
  kWorkerLost,       ///< and it was not to be retried
  kQueueFull,        ///< a router's queue had reached a limit
  kOverdue,          ///< its deadline passed in that queue
  kOverloaded,       ///< every worker was over a threshold
  kTooManySessions,  ///< affinity had no room for its session
};

constexpr bool is_shedding(Reason reason) { return reason >= Reason::kQueueFull; }

/// How a request ended. Every request ends exactly once.
struct Outcome {
  RequestId id = 0;
  std::uint32_t session = 0;
  Time at{};
  Status status = Status::kCompleted;
  Reason reason = Reason::kNone;
  Tokens generated = 0;
};

}  // namespace servecast::workload
