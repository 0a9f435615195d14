#include "workload/agents/profile_clock.h"

#include <algorithm>

namespace servecast::workload {
namespace {

Duration from_seconds(double seconds) { return from_ms(seconds * 1000); }

}  // namespace

ProfileClock::ProfileClock(const TimedProfile& options, Time start, ProfileLog& result,
                           LivePlays& plays)
    : tree_cap_(from_seconds(options.tree_idle_cap_seconds)),
      global_cap_(from_seconds(options.global_idle_cap_seconds)),
      result_(result),
      plays_(plays) {
  result_.cutoff = start + from_seconds(options.duration_seconds);
  result_.grace_deadline = result_.cutoff + from_seconds(options.response_grace_seconds);
  watch_idled(start);
}

Time ProfileClock::next_timer() const {
  if (result_.closed) return plays_.awaits_outcomes() ? result_.grace_deadline : kNever;
  return std::min({result_.cutoff, global_deadline(),
                   idle_.empty() ? kNever : idle_.front().first + tree_cap_});
}

std::vector<RequestId> ProfileClock::advance(Time now) {
  if (admits(now)) {
    cap_idleness(now);
    return {};
  }
  if (!std::exchange(result_.closed, true)) result_.never_issued_requests = plays_.cut_off(now);
  if (plays_.awaits_outcomes())
    return now >= result_.grace_deadline ? plays_.in_flight() : std::vector<RequestId>{};
  result_.finished = now;
  result_.unsettled_requests = plays_.unsettled();
  return {};
}

Time ProfileClock::global_deadline() const {
  const Time since = plays_.idle_since(LivePlays::kAll);
  return since == kNever ? kNever : since + global_cap_;
}

void ProfileClock::watch_idled(Time now) {
  for (const std::uint32_t run : plays_.idled()) idle_.emplace_back(now, run);
  plays_.idled().clear();
}

void ProfileClock::cap_idleness(Time now) {
  watch_idled(now);
  for (; !idle_.empty(); idle_.pop_front()) {
    const auto [since, run] = idle_.front();
    if (plays_.idle_since(run) != since) continue;
    if (since + tree_cap_ > now) break;
    shift(run, now);
  }
  if (global_deadline() <= now) shift(LivePlays::kAll, now);
}

void ProfileClock::shift(std::uint32_t run, Time now) {
  const ProfileLog::IdleShift moved = plays_.pull_forward(run, now);
  if (moved.by > Duration{}) result_.idle_shifts.push_back(moved);
}

}  // namespace servecast::workload
