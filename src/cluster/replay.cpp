#include "cluster/replay.h"

#include <algorithm>

namespace servecast::cluster {

bool replay(Cluster& cluster, workload::Workload& workload, Time cap, const Progress& progress) {
  constexpr int kStepsPerProgress = 4096;
  int steps = 0;
  double ended = 0;
  const auto count_step = [&] {
    if (++steps < kStepsPerProgress) return;
    steps = 0;
    progress("simulating", ended / static_cast<double>(workload.planned_requests()));
  };

  for (Time arrival = workload.next_arrival();; count_step()) {
    const Time now = std::min(cluster.next_event_time(), arrival);
    if (now == kNever) break;
    if (now > cap) return true;
    cluster.advance_to(now);
    // An outcome may make a request due at once, and a request may be refused at once.
    while (arrival == now || !cluster.outcomes().empty()) {
      for (const workload::Outcome& outcome : cluster.outcomes()) workload.on_outcome(outcome);
      ended += static_cast<double>(cluster.outcomes().size());
      cluster.outcomes().clear();
      cluster.quiescent().clear();
      while ((arrival = workload.next_arrival()) == now) {
        cluster.submit(workload.take_arrival());
        count_step();
      }
    }
  }
  cluster.check_drained();
  return false;
}

}  // namespace servecast::cluster
