#include "cluster/replay.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "workload/agents/agent_log.h"

namespace servecast::cluster {
namespace {

using workload::Workload;

class Replay {
 public:
  Replay(Cluster& cluster, Workload& workload, const Progress& progress)
      : cluster_(cluster),
        workload_(workload),
        agents_(workload.agent_log()),
        progress_(progress) {}

  bool run(Time cap, double most_ends) {
    follow_barrier();
    for (Time now{};; count_step()) {
      const Time event = cluster_.next_event_time();
      if (event == kNever) {
        workload_.on_server_idle(now);
        follow_barrier();
        due_ = std::min(workload_.next_arrival(), workload_.next_timer());
      }
      now = std::min(event, due_);
      if (now == kNever) break;
      if (ended_ >= most_ends) return true;
      if (now > cap && is_past(cap, now)) {
        cluster_.cut_off(origin_ + cap.time_since_epoch());
        return true;
      }
      cluster_.advance_to(now);
      // An outcome may make a request due at once, and a request may be refused at once.
      while (due_ == now || !cluster_.outcomes().empty() || !cluster_.quiescent().empty())
        exchange(now);
      if (ended_ < most_ends) cluster_.close_round();
    }
    cluster_.check_drained();
    return false;
  }

 private:
  /// A cap counts from the end of any warm-up, as results do.
  bool is_past(Time cap, Time now) const {
    const Time start = agents_ ? agents_->start : Time{};
    return start != kNever && now - start > cap.time_since_epoch();
  }

  /// So do faults and the planner.
  void follow_barrier() {
    if (agents_ == nullptr || agents_->start == origin_) return;
    origin_ = agents_->start;
    cluster_.count_from(origin_);
  }

  /// Tells the clients what has ended, and does what they then want.
  void exchange(Time now) {
    for (const workload::Outcome& outcome : cluster_.outcomes()) workload_.on_outcome(outcome);
    const std::vector<workload::RequestId> unwanted = workload_.advance(now, cluster_.quiescent());
    ended_ += static_cast<double>(cluster_.outcomes().size());
    cluster_.outcomes().clear();
    cluster_.quiescent().clear();
    follow_barrier();
    for (const workload::RequestId id : unwanted) cluster_.cancel(id);
    while ((due_ = workload_.next_arrival()) == now) {
      cluster_.submit(workload_.take_arrival());
      count_step();
    }
    due_ = std::min(due_, workload_.next_timer());
  }

  void count_step() {
    constexpr int kStepsPerProgress = 4096;
    if (++steps_ < kStepsPerProgress) return;
    steps_ = 0;
    const auto planned = static_cast<double>(workload_.planned_requests());
    progress_("simulating", ended_ / std::max({planned, ended_, 1.0}));
  }

  Cluster& cluster_;
  Workload& workload_;
  std::shared_ptr<const workload::AgentLog> agents_;
  const Progress& progress_;
  Time origin_{};
  Time due_{};  // when the clients next do anything unprompted
  int steps_ = 0;
  double ended_ = 0;
};

}  // namespace

bool replay(Cluster& cluster, Workload& workload, Time cap, const Progress& progress,
            std::int64_t most_ends) {
  return Replay(cluster, workload, progress).run(cap, static_cast<double>(most_ends));
}

}  // namespace servecast::cluster
