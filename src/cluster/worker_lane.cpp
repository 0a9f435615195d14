#include "cluster/worker_lane.h"

#include <algorithm>
#include <utility>

namespace servecast::cluster {

WorkerLane::WorkerLane(workload::PrefixTree& tree, workload::Composer composer)
    : tree_(workload::PrefixTree::borrow(tree)), composer_(std::move(composer)), events_(1) {}

Cluster& WorkerLane::add(const Deployment& deployment, Observer& observer, Share share) {
  Member& member = members_.emplace_back(Member{share});
  events_.grow(members_.size());
  if (composer_) member.own_tree = std::make_unique<workload::PrefixTree>();
  member.cluster =
      std::make_unique<Cluster>(deployment, composer_ ? *member.own_tree : tree_, observer, share);
  return *member.cluster;
}

void WorkerLane::post(std::uint32_t worker, const workload::Request& request) {
  if (request.arrival < events_.time_of(worker)) events_.set(worker, request.arrival);
  members_[worker].inbox.push_back(request);
}

void WorkerLane::advance(Time end) {
  tree_.catch_up();
  for (const std::int64_t last = steps_ + (1 << 16); steps_ < last && events_.next_time() < end;) {
    const std::uint32_t worker = events_.next_owner();
    events_.set(worker, advance(members_[worker], end, last));
  }
}

Time WorkerLane::advance(Member& member, Time end, std::int64_t last_step) {
  Cluster& cluster = *member.cluster;
  Time arrival = member.next_arrival();
  Time next = std::min(cluster.next_event_time(), arrival);
  for (; next < end && steps_ < last_step; ++steps_) {
    cluster.advance_to(next);
    if (!cluster.outcomes().empty()) collect_outcomes(member);
    for (; arrival == next; arrival = member.next_arrival()) submit_next(member);
    cluster.close_round();
    next = std::min(cluster.next_event_time(), arrival);
  }
  if (arrival == kNever) {
    member.inbox.clear();
    member.submitted = 0;
  }
  collect_outcomes(member);
  return next;
}

void WorkerLane::submit_next(Member& member) {
  workload::Request& request = member.inbox[member.submitted++];
  if (composer_) {
    composer_(request, *member.own_tree);
    member.own_edges.push_back(request.tokens.edge);
  }
  member.cluster->submit(request);
}

void WorkerLane::collect_outcomes(Member& member) {
  for (const workload::Outcome& outcome : member.cluster->outcomes()) {
    outcomes_.push_back(outcome);
    if (composer_) member.own_tree->release(member.own_edges[member.share.place_of(outcome.id)]);
  }
  member.cluster->outcomes().clear();
  member.cluster->quiescent().clear();
}

std::size_t WorkerLane::report_to(workload::Workload& clients) {
  tree_.settle();
  for (const workload::Outcome& outcome : outcomes_) clients.on_outcome(outcome);
  const std::size_t ended = outcomes_.size();
  outcomes_.clear();
  return ended;
}

}  // namespace servecast::cluster
