// How the replicas of a pool come and go.

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "cluster/cache_feed.h"
#include "cluster/pool.h"
#include "routing/router.h"

namespace servecast::cluster {
namespace {

/// Over a whole run, as no index is used twice.
constexpr std::size_t kMostRanks = 200'000;

/// The indices of a replica's workers.
auto indices_of(std::uint32_t replica, std::uint32_t each) {
  return std::views::iota(replica * each, (replica + 1) * each);
}

}  // namespace

std::uint32_t Pool::add() {
  const std::uint32_t replica = replicas();
  if ((workers_.size() + independent_ranks_) * engine_.attention_dp > kMostRanks)
    fail_run("the planner starts more than {} ranks in all; lengthen its intervals", kMostRanks);
  replicas_.push_back({WorkerState::kGone});
  for (const std::uint32_t index : indices_of(replica, independent_ranks_))
    workers_.emplace_back(settings_, index, observer_, feed_.get());
  next_news_.resize(workers_.size(), kNever);
  is_due_.resize(workers_.size());
  events_.grow(workers_.size());
  if (intake_) intake_->grow(workers_.size());
  change(replica, {WorkerState::kStarting});
  return replica;
}

void Pool::start(std::uint32_t replica) {
  for (const std::uint32_t index : indices_of(replica, independent_ranks_)) start_worker(index);
  change(replica, {WorkerState::kActive, replicas_[replica].slowdown});
}

void Pool::drain(std::uint32_t replica) {
  for (const Worker& worker : workers_of(replica))
    for (std::size_t i = 0; i < worker.rank_count(); ++i) router_->close(worker.rank(i).index);
  change(replica, {WorkerState::kDraining, replicas_[replica].slowdown});
}

bool Pool::is_empty(std::uint32_t replica) {
  return std::ranges::all_of(indices_of(replica, independent_ranks_), [&](std::uint32_t index) {
    return workers_[index].is_empty() && (intake_ == nullptr || !intake_->has_any(index));
  });
}

Loss Pool::stop(std::uint32_t replica, WorkerState state) {
  Loss loss{.received = instant_.now};
  for (const std::uint32_t index : indices_of(replica, independent_ranks_)) {
    Worker& worker = workers_[index];
    if (!worker.is_up()) break;
    wake(index);
    std::erase(due_, index);
    is_due_[index] = 0;
    events_.set(index, kNever);
    next_news_[index] = kNever;
    for (std::size_t i = 0; i < worker.rank_count(); ++i) {
      const routing::TargetId rank = worker.rank(i).index;
      loss.received = std::max(loss.received, worker.received_at(i, instant_.now));
      router_->lose(rank, instant_.now);
      if (feed_) feed_->disconnect(rank);
      std::erase_if(kv_sources_, [&](const auto& pull) { return pull.second == rank; });
    }
    worker.stop(instant_.now, loss.casualties);
    if (!intake_) continue;
    for (const workload::RequestId id : intake_->clear(index)) loss.casualties.push_back({id});
  }
  change(replica, {state, replicas_[replica].slowdown});
  return loss;
}

void Pool::set_slowdown(std::uint32_t replica, double factor) {
  bring_up_to_date(replica);
  for (Worker& worker : workers_of(replica)) worker.set_slowdown(factor);
  change(replica, {state(replica), factor});
}

void Pool::bring_up_to_date(std::uint32_t replica) {
  for (const std::uint32_t index : indices_of(replica, independent_ranks_))
    if (workers_[index].has_passes()) wake(index);
}

void Pool::change(std::uint32_t replica, Replica to) {
  const WorkerState before = std::exchange(replicas_[replica], to).state;
  observer_.on_worker({instant_.now, engine_.role, replica, before, to.state, to.slowdown});
}

void Pool::start_worker(std::uint32_t index) {
  workers_[index].start(settings_, {tree_, machinery_, instant_.now}, tiers_);
  open(index);
}

}  // namespace servecast::cluster
