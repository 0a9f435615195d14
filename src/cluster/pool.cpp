#include "cluster/pool.h"

#include <algorithm>

#include "kv/eviction/future.h"

namespace servecast::cluster {

Pool::Pool(const PoolSettings& settings, workload::PrefixTree& tree,
           const engine::Machinery& machinery, const Instant& instant, kv::Tiers& tiers,
           Observer& observer)
    : engine_(settings.engine),
      independent_ranks_(settings.independent_ranks),
      instant_(instant),
      observer_(observer),
      policy_(routing::make_round_robin(settings.workers, engine_.attention_dp,
                                        engine_.role == engine::Role::kAggregated
                                            ? routing::Rotation::kWorkersFirst
                                            : routing::Rotation::kRanksFirst)),
      reports_stages_(settings.host.reports_stages),
      events_(settings.workers),
      is_due_(settings.workers) {
  workers_.reserve(settings.workers);
  for (int index = 0; index < settings.workers; ++index)
    workers_.emplace_back(settings, index, engine::Surroundings{tree, machinery, instant.now},
                          tiers, observer);
  if (settings.host.tokenizers || !settings.host.frontend.empty())
    intake_ = std::make_unique<Intake>(settings, observer);
}

routing::Target Pool::place(const workload::Request& request) {
  routing::Target target = policy_->place(request);
  const bool prefills = engine_.role == engine::Role::kPrefill;
  const std::int16_t preferred = prefills && request.prefill_dp_rank != workload::kAnyRank
                                     ? request.prefill_dp_rank
                                     : request.dp_rank;
  if (preferred != workload::kAnyRank) {
    const auto rank = static_cast<std::uint32_t>(preferred);
    target.worker += rank % independent_ranks_ - target.worker % independent_ranks_;
    target.dp_rank = static_cast<std::uint16_t>(preferred % engine_.attention_dp);
  } else if (engine_.attention_dp > 1 && engine_.backend != Backend::kSglang &&
             !engine_.rules.rotates_ranks) {
    target.dp_rank = workers_[target.worker].least_loaded_rank(target.dp_rank);
  }
  // What `belady` knows holds only if requests return to the ranks of its first run.
  if (const kv::Future* future = engine_.eviction.future)
    if (const std::optional<std::uint32_t> rank = future->rank_of(request.id))
      target = {*rank / engine_.attention_dp,
                static_cast<std::uint16_t>(*rank % engine_.attention_dp)};
  observer_.on_placement(request.id, workers_[target.worker].rank(target.dp_rank));
  return target;
}

void Pool::submit(routing::Target target, const workload::Request& request) {
  if (!intake_) {
    deliver(target, request);
    return;
  }
  intake_->submit({target, request}, instant_.now);
  end_stages();  // they may take no time
}

void Pool::end_stages() {
  if (!intake_) return;
  while (const auto ready = intake_->advance(instant_.now)) {
    deliver(ready->target, ready->request);
    if (ready->canceled) cancel(ready->target, ready->request.id);
  }
}

void Pool::cancel(routing::Target target, workload::RequestId id) {
  if (intake_ && intake_->cancel(id)) return;
  wake(target.worker);
  scheduler(target).cancel(id);
}

bool Pool::wake(std::uint32_t index) {
  if (is_due_[index] != 0) return true;
  Worker& worker = workers_[index];
  if (!worker.has_passes()) {
    mark_due(index);
    return true;
  }
  if (!worker.cut(instant_.now + Duration(instant_.started ? 1 : 0))) return false;
  if (worker.next_event() > instant_.now) {
    events_.set(index, worker.next_event());
    return false;
  }
  end_pass(index);  // a quiet one, which stepping would have ended earlier in this round
  return true;
}

void Pool::start_passes() {
  if (due_.size() > 1) std::ranges::sort(due_);
  for (const std::uint32_t index : due_) {
    is_due_[index] = 0;
    workers_[index].plan(instant_.now);
    events_.set(index, workers_[index].next_event());
  }
  due_.clear();
}

bool Pool::drained() {
  return std::ranges::all_of(workers_, [](Worker& worker) {
    for (std::size_t i = 0; i < worker.rank_count(); ++i)
      if (!worker.scheduler(i).drained()) return false;
    return true;
  });
}

std::span<const engine::Pass> Pool::end_pass(std::uint32_t index) {
  events_.set(index, kNever);
  mark_due(index);
  return workers_[index].complete();
}

void Pool::deliver(routing::Target target, const workload::Request& request) {
  Worker& worker = workers_[target.worker];
  const bool plans_now = wake(target.worker);
  worker.submit(target.dp_rank, request);
  if (reports_stages_)
    observer_.on_checkpoint(request.id, Checkpoint::kReceived,
                            plans_now ? instant_.now : worker.next_event());
}

void Pool::mark_due(std::uint32_t index) {
  is_due_[index] = 1;
  due_.push_back(index);
}

}  // namespace servecast::cluster
