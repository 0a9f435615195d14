#include "cluster/supervisor.h"

#include <algorithm>
#include <tuple>

#include "cluster/autoscaler.h"
#include "cluster/cluster.h"

namespace servecast::cluster {
namespace {

using workload::Outcome;
using workload::RequestId;

/// Of slowdowns that overlap.
constexpr double kMostSlowdown = 1000;

}  // namespace

Supervisor::Supervisor(const Deployment& deployment, Cluster& cluster)
    : cluster_(cluster), faults_(deployment.faults) {
  for (std::size_t index = 0; index < faults_.size(); ++index) {
    const Fault& fault = faults_[index];
    edges_.push_back({fault.at, true, index});
    if (fault.lasts) edges_.push_back({fault.at + *fault.lasts, false, index});
    if (!fault.slowdown && !retries_) retries_.emplace(deployment.retries);
  }
  // Beginnings come first, so that a worker is not back for an instant between two losses.
  std::ranges::sort(edges_, {},
                    [](const Edge& edge) { return std::tuple(edge.at, !edge.begins, edge.fault); });
  if (deployment.planner) {
    std::vector<Pool*> pools = {&cluster.serving_};
    if (cluster.prefill_) pools.insert(pools.begin(), cluster.prefill_.get());
    autoscaler_ = std::make_unique<Autoscaler>(*deployment.planner, pools, cluster.instant_,
                                               cluster.observer_);
  }
}

Supervisor::~Supervisor() = default;

void Supervisor::count_from(Time origin) {
  origin_ = origin;
  if (autoscaler_) autoscaler_->count_from(origin);
  strike();
}

void Supervisor::on_arrival(const workload::Request& request) {
  if (retries_) retries_->on_arrival(request);
  if (autoscaler_) autoscaler_->on_arrival(request);
}

Outcome Supervisor::on_end(Outcome outcome) {
  if (retries_) outcome.generated += retries_->on_end(outcome.id);
  if (autoscaler_) autoscaler_->on_end(outcome);
  return outcome;
}

void Supervisor::on_passes(const Pool& pool, std::uint32_t worker,
                           std::span<const engine::Pass> passes) {
  if (autoscaler_) autoscaler_->on_passes(pool, worker, passes);
}

Time Supervisor::next_event() const {
  return autoscaler_ ? std::min(next_change(), autoscaler_->next_tick()) : next_change();
}

// No tick frees a request that is stuck, so ticks alone do not hide a stall.
Time Supervisor::next_stop(Time work) const {
  if (!cluster_.ledger_.oldest()) return work;
  return work == kNever && next_change() == kNever ? kNever : std::min(work, next_event());
}

void Supervisor::strike() {
  while (next_edge() <= cluster_.now()) cross(edges_[crossed_++]);
}

void Supervisor::follow_up() {
  if (autoscaler_) autoscaler_->advance();
  if (!retries_) return;
  const Handoffs* handoffs = cluster_.handoffs_.get();
  const auto is_free = [&](RequestId id) { return handoffs == nullptr || !handoffs->has(id); };
  Retries& retries = *retries_;
  for (const RequestId id : retries.take_due(cluster_.now(), is_free)) retry(retries, id);
}

bool Supervisor::is_tick_due() const {
  return autoscaler_ && autoscaler_->next_tick() == cluster_.now();
}

void Supervisor::tick() { autoscaler_->tick(); }

Pool& Supervisor::pool_of(engine::Role role) const {
  return role == engine::Role::kPrefill ? *cluster_.prefill_ : cluster_.serving_;
}

Time Supervisor::next_edge() const {
  return crossed_ == edges_.size() || origin_ == kNever ? kNever : origin_ + edges_[crossed_].at;
}

Time Supervisor::next_change() const {
  return std::min({next_edge(), retries_ ? retries_->next_event(cluster_.now()) : kNever,
                   autoscaler_ ? autoscaler_->next_change() : kNever});
}

void Supervisor::cross(const Edge& edge) {
  if (edge.begins) {
    in_force_.push_back(edge.fault);
  } else {
    std::erase(in_force_, edge.fault);
  }
  const Fault& fault = faults_[edge.fault];
  Pool& pool = pool_of(fault.role);
  const WorkerState state = pool.state(fault.worker);
  if (state == WorkerState::kGone) return;
  double slowdown = 1;
  bool is_down = false;
  for (const std::size_t index : in_force_) {
    const Fault& other = faults_[index];
    if (other.role != fault.role || other.worker != fault.worker) continue;
    slowdown = std::min(slowdown * other.slowdown.value_or(1), kMostSlowdown);
    is_down |= !other.slowdown;
  }
  if (fault.slowdown) {
    pool.set_slowdown(fault.worker, slowdown);
  } else if (is_down && is_up(state)) {
    lose(pool, fault.worker);
  } else if (!is_down) {
    pool.start(fault.worker);
  }
}

void Supervisor::lose(Pool& pool, std::uint32_t replica) {
  const Time now = cluster_.now();
  // One that was leaving anyway does not come back.
  const bool was_draining = pool.state(replica) == WorkerState::kDraining;
  Loss loss = pool.stop(replica, was_draining ? WorkerState::kGone : WorkerState::kDown);
  // Until a decode rank has taken a request over, it is its hand-off's to give up.
  std::erase_if(loss.casualties, [&](const engine::Casualty& casualty) {
    return &pool != &cluster_.serving_ || !cluster_.ledger_[casualty.id].serving;
  });
  if (cluster_.handoffs_)
    for (const RequestId id : cluster_.handoffs_->lose(pool, replica))
      loss.casualties.push_back({id});
  std::ranges::sort(loss.casualties, {}, &engine::Casualty::id);
  for (const auto& [id, generated] : loss.casualties) {
    Ledger::Entry& entry = cluster_.ledger_[id];
    entry.serving.reset();
    cluster_.release_bookings({.id = id, .status = workload::Status::kCanceled});
    if (!entry.canceled) cluster_.observer_.on_interrupt(id, now);
    if (retries_) retries_->interrupt(id, generated, generated > 0 ? loss.received : now);
  }
}

void Supervisor::retry(Retries& retries, RequestId id) {
  const Ledger::Entry& entry = cluster_.ledger_[id];
  const std::optional<workload::Request> request =
      entry.canceled ? std::nullopt : retries.retry(id);
  if (request) {
    cluster_.observer_.on_retry(id, retries.earlier_tokens(id), cluster_.now());
    cluster_.route(*request);
  } else {
    cluster_.end({id, entry.session, cluster_.now(), workload::Status::kFailed,
                  workload::Reason::kWorkerLost});
  }
}

}  // namespace servecast::cluster
