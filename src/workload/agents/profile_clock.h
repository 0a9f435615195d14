#pragma once

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "workload/agents/live_plays.h"

namespace servecast::workload {

/// The deadlines and idle caps of a timed profile.
class ProfileClock {
 public:
  /// The first plays have just been started.
  ProfileClock(const TimedProfile& options, Time start, ProfileLog& result, LivePlays& plays);

  Time next_timer() const;
  bool admits(Time now) const { return now < result_.cutoff; }
  /// From then on, what the server still does is no part of the run.
  bool ended_before(Time now) const { return result_.finished < now; }
  /// Call it once the plays know of all that happened at `now`. Returns the requests to cancel.
  std::vector<RequestId> advance(Time now);

 private:
  Time global_deadline() const;
  void watch_idled(Time now);
  void cap_idleness(Time now);
  void shift(std::uint32_t run, Time now);

  Duration tree_cap_;
  Duration global_cap_;
  ProfileLog& result_;
  LivePlays& plays_;
  // When each play went idle, oldest first; it may have sent something since.
  std::deque<std::pair<Time, std::uint32_t>> idle_;
};

}  // namespace servecast::workload
