#include "cluster/cluster.h"

#include <algorithm>

#include "base/error.h"
#include "cluster/supervisor.h"

namespace servecast::cluster {

using workload::Outcome;
using workload::Reason;

Cluster::Cluster(const Deployment& deployment, workload::PrefixTree& tree, Observer& observer,
                 Share share)
    : observer_(observer),
      ledger_(tree, observer, share),
      tiers_(tree, deployment.machinery.make_tier_pool, instant_.now),
      serving_(deployment.serving, tree, deployment.machinery, instant_, tiers_, observer),
      has_stages_(deployment.has_stages()),
      decode_shares_host_(deployment.prefill && deployment.serving.offload &&
                          deployment.serving.offload->host.shared) {
  observer.on_start(tree, instant_.now);
  tiers_.tell([this](const kv::Job& job) { observer_.on_tier_job(job, instant_.now); });
  if (deployment.encoders) encoders_ = std::make_unique<Encoders>(*deployment.encoders);
  if (deployment.prefill) {
    prefill_ = std::make_unique<Pool>(*deployment.prefill, tree, deployment.machinery, instant_,
                                      tiers_, observer);
    handoffs_ =
        std::make_unique<Handoffs>(*prefill_, serving_, deployment.transfer, instant_, ledger_,
                                   observer, [this](const Outcome& ended) { end(ended); });
  }
  if (deployment.planner || !deployment.faults.empty())
    supervisor_ = std::make_unique<Supervisor>(deployment, *this);
}

Cluster::~Cluster() = default;

void Cluster::count_from(Time origin) {
  if (supervisor_) supervisor_->count_from(origin);
}

void Cluster::submit(const workload::Request& request) {
  ledger_.open(request);
  observer_.on_arrival(request);
  if (supervisor_) supervisor_->on_arrival(request);
  if (encoders_) {
    encoders_->submit(request, instant_.now);
  } else {
    route(request);
    if (serving_.has_queue()) release_queued();
  }
}

void Cluster::cancel(workload::RequestId id) {
  if (!ledger_.awaits_answer(id)) return;
  // The worker comes first, so that observers know of every token made until now.
  if (const std::optional<routing::Target> rank = ledger_[id].serving) {
    serving_.cancel(*rank, id);
  } else if (handoffs_) {
    handoffs_->cancel(id);
  }
  release_bookings({.id = id, .status = workload::Status::kCanceled});
  const bool was_queued = queued_.erase(id) > 0 && serving_.withdraw(id);
  ledger_.cancel(id, instant_.now);
  if (was_queued) end({.id = id, .status = workload::Status::kCanceled});
  if (serving_.has_queue()) release_queued();
}

bool Cluster::restart_workers() {
  if (ledger_.oldest()) return false;
  for (Pool* pool : {prefill_.get(), &serving_}) {
    for (std::uint32_t replica = 0; pool != nullptr && replica < pool->replicas(); ++replica) {
      if (pool->state(replica) != WorkerState::kActive) continue;
      pool->stop(replica, WorkerState::kDown);
      pool->start(replica);
    }
  }
  return true;
}

void Cluster::route(const workload::Request& request) {
  if (encoders_ && ledger_[request.id].canceled) {
    end({.id = request.id, .status = workload::Status::kCanceled});
    return;
  }
  if (handoffs_) {
    handoffs_->submit(request);
    return;
  }
  const Placement placement = serving_.place(request);
  if (placement.verdict == Placement::Verdict::kQueued) {
    queued_.emplace(request.id, request);
  } else {
    follow(placement, request);
  }
}

void Cluster::follow(const Placement& placement, const workload::Request& request) {
  Reason reason = placement.reason;
  if (reason == Reason::kNone && !serving_.engine().rules.rejects_in_queue)
    reason = serving_.scheduler(placement.target).refusal(request);
  if (reason != Reason::kNone) {
    end({request.id, request.session, instant_.now, workload::Status::kRejected, reason});
    return;
  }
  ledger_[request.id].serving = placement.target;
  serving_.submit(placement.target, request);
}

// Hand-offs see to their own.
void Cluster::release_queued() {
  if (handoffs_) return;
  while (const std::optional<Placement> placement = serving_.next_placement())
    follow(*placement, queued_.extract(placement->id).mapped());
}

void Cluster::release_bookings(const Outcome& outcome) {
  serving_.release(outcome);
  if (prefill_) prefill_->release(outcome);
}

Time Cluster::next_event_time() const {
  if (serving_.has_due_plans() || (prefill_ && prefill_->has_due_plans()) ||
      (encoders_ && encoders_->has_due_batches()))
    return instant_.now;
  if (supervisor_) [[unlikely]]
    return supervisor_->next_stop(next_work_end());
  return next_work_end();
}

void Cluster::advance_to(Time time) {
  ensure(time >= instant_.now, "time never runs backwards");
  do {
    start_passes();
    Time next = time;
    if (supervisor_) [[unlikely]] {
      let_planner_decide();
      next = std::min(next, supervisor_->next_event());
    }
    next = std::min(next, next_work_end());
    if (next > instant_.now) next = serving_.scrape(prefill_ ? prefill_->scrape(next) : next);
    if (next > survey_at_) survey_at_ = observer_.on_lull(next);
    instant_ = {.now = next, .started = next == instant_.now};
    end_passes();
  } while (instant_.now < time);
}

void Cluster::cut_off(Time end) {
  if (supervisor_ && !ledger_.oldest() && end > instant_.now) advance_to(end);
}

void Cluster::check_drained() {
  if (const std::optional<workload::RequestId> stuck = ledger_.oldest())
    fail_run(
        "the run stalled at {} ms: request {} (counting arrivals from 0) waits for KV that nothing "
        "will free; give the workers more KV cache",
        to_ms(instant_.now), *stuck);
  ensure(serving_.drained() && (!prefill_ || prefill_->drained()), "ended requests hold nothing");
}

Time Cluster::next_work_end() const {
  Time next = serving_.next_pass_end();
  if (handoffs_) next = std::min({next, prefill_->next_pass_end(), handoffs_->next_event()});
  if (serving_.has_queue()) next = std::min(next, serving_.next_router_timer());
  next = std::min(next, tiers_.next_event());
  return has_stages_ ? std::min(next, next_stage_end()) : next;
}

Time Cluster::next_stage_end() const {
  return std::min({encoders_ ? encoders_->next_event() : kNever,
                   (prefill_ ? *prefill_ : serving_).next_stage_end(),
                   unsent_.empty() ? kNever : unsent_.top().at});
}

void Cluster::start_passes() {
  if (encoders_) encoders_->start_batches(instant_.now);
  if (prefill_) prefill_->start_passes();
  if (!serving_.has_due_plans()) return;
  if (decode_shares_host_) [[unlikely]]
    handoffs_->start_decode_passes();
  serving_.start_passes();
}

// It has the last word of an instant, even after observers.
void Cluster::let_planner_decide() {
  if (!supervisor_->is_tick_due() || next_work_end() == instant_.now) return;
  if (instant_.now >= survey_at_) survey_at_ = observer_.on_lull(instant_.now + Duration(1));
  instant_.started = true;
  supervisor_->tick();
}

void Cluster::end_passes() {
  using Passes = std::span<const engine::Pass>;
  if (prefill_) {
    prefill_->end_passes([&](std::uint32_t worker, Passes passes) {
      if (supervisor_) supervisor_->on_passes(*prefill_, worker, passes);
      handoffs_->on_prefill_pass(worker, passes);
    });
  }
  serving_.end_passes([&](std::uint32_t worker, Passes passes) {
    if (supervisor_) [[unlikely]]
      supervisor_->on_passes(serving_, worker, passes);
    for (std::size_t dp_rank = 0; dp_rank < passes.size(); ++dp_rank) {
      for (const engine::Pass::Ending& ending : passes[dp_rank].ended) {
        Outcome outcome = ending.outcome;
        outcome.at = serving_.worker(worker).received_at(dp_rank, instant_.now);
        end(outcome);
      }
    }
    if (handoffs_) handoffs_->on_decode_pass(worker);
  });
  if (tiers_.next_event() == instant_.now) end_transfers();
  if (has_stages_) end_stages();
  if (supervisor_) [[unlikely]] {
    supervisor_->strike();
    if (handoffs_) handoffs_->advance();
    supervisor_->follow_up();
  } else if (handoffs_) {
    handoffs_->advance();
  }
  if (serving_.has_queue()) release_queued();
}

void Cluster::end_transfers() {
  for (const kv::Port* port : tiers_.advance()) {
    const bool prefills = static_cast<engine::Role>(port->place().pool) == engine::Role::kPrefill;
    Pool& pool = prefills ? *prefill_ : serving_;
    pool.wake(port->place().rank / pool.engine().attention_dp);
  }
}

void Cluster::end_stages() {
  for (; !unsent_.empty() && unsent_.top().at == instant_.now; unsent_.pop()) end(unsent_.top());
  (prefill_ ? *prefill_ : serving_).end_stages();
  if (!encoders_) return;
  while (const std::optional<workload::Request> request = encoders_->advance(instant_.now)) {
    observer_.on_checkpoint(request->id, Checkpoint::kEncoded, instant_.now);
    route(*request);
  }
}

void Cluster::end(const Outcome& outcome) {
  if (outcome.at > instant_.now) {
    unsent_.push(outcome);
  } else {
    release_bookings(outcome);
    ledger_.end(supervisor_ ? supervisor_->on_end(outcome) : outcome);
  }
}

}  // namespace servecast::cluster
