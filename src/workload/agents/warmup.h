#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "workload/agents/live_plays.h"

namespace servecast::workload {

/// Fills the caches for a snapshot. Each lane sends its primers and then ten repeats of them, one
/// at a time; a request that does not complete stops them all.
class Warmup {
 public:
  /// The plays of `snapshot` are the first of the log that `result` is in.
  Warmup(const Snapshot& snapshot, const AgentLog& log, WarmupLog& result, LivePlays& plays);

  Time next_arrival() const { return ready_.empty() ? kNever : now_; }
  Request take_arrival();
  void advance(Time now, std::span<const Outcome> outcomes, std::span<const RequestId> quiescent);

  /// Nothing is left to send, and the server has let go of all that was.
  bool is_over() const { return ready_.empty() && plays_.unsettled() == 0; }

 private:
  const AgentLog& log_;
  WarmupLog& result_;
  LivePlays& plays_;
  std::set<std::uint32_t> ready_;       // steps
  std::vector<std::uint32_t> step_of_;  // by request
  Time now_{};
};

}  // namespace servecast::workload
