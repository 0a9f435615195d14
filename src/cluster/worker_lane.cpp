#include "cluster/worker_lane.h"

#include <algorithm>

namespace servecast::cluster {

WorkerLane::WorkerLane(workload::PrefixTree& tree, std::size_t workers)
    : tree_(workload::PrefixTree::borrow(tree)), events_(workers) {
  members_.reserve(workers);
}

Cluster& WorkerLane::add(const Deployment& deployment, Observer& observer, Share share) {
  members_.push_back({std::make_unique<Cluster>(deployment, tree_, observer, share)});
  return *members_.back().cluster;
}

void WorkerLane::post(std::uint32_t worker, const workload::Request& request) {
  if (request.arrival < events_.time_of(worker)) events_.set(worker, request.arrival);
  members_[worker].inbox.push_back(request);
}

void WorkerLane::advance(Time end) {
  tree_.catch_up();
  for (int steps = 1 << 16; steps > 0 && events_.next_time() < end;) {
    const std::uint32_t worker = events_.next_owner();
    events_.set(worker, advance(members_[worker], end, steps));
  }
}

Time WorkerLane::advance(Member& member, Time end, int& steps) {
  Cluster& cluster = *member.cluster;
  Time arrival = member.next_arrival();
  Time next = std::min(cluster.next_event_time(), arrival);
  for (; next < end && steps > 0; --steps) {
    cluster.advance_to(next);
    for (; arrival == next; arrival = member.next_arrival())
      cluster.submit(member.inbox[member.submitted++]);
    next = std::min(cluster.next_event_time(), arrival);
  }
  if (arrival == kNever) {
    member.inbox.clear();
    member.submitted = 0;
  }
  outcomes_.insert(outcomes_.end(), cluster.outcomes().begin(), cluster.outcomes().end());
  cluster.outcomes().clear();
  cluster.quiescent().clear();
  return next;
}

std::size_t WorkerLane::report_to(workload::Workload& clients) {
  tree_.settle();
  for (const workload::Outcome& outcome : outcomes_) clients.on_outcome(outcome);
  const std::size_t ended = outcomes_.size();
  outcomes_.clear();
  return ended;
}

}  // namespace servecast::cluster
