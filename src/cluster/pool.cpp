#include "cluster/pool.h"

#include <algorithm>

#include "cluster/cache_feed.h"
#include "routing/router.h"

namespace servecast::cluster {

Pool::Pool(const PoolSettings& settings, workload::PrefixTree& tree,
           const engine::Machinery& machinery, const Instant& instant, kv::Tiers& tiers,
           Observer& observer)
    : settings_(settings),
      tree_(tree),
      tiers_(tiers),
      independent_ranks_(settings.independent_ranks),
      instant_(instant),
      observer_(observer),
      next_news_(settings.workers, kNever),
      machinery_(machinery),
      replicas_(settings.workers / settings.independent_ranks),
      reports_stages_(settings.host.reports_stages),
      events_(settings.workers),
      is_due_(settings.workers) {
  make_router(settings, tree);
  if (hears_every_token_) machinery_.fast_forward = false;
  workers_.reserve(settings.workers);
  for (int index = 0; index < settings.workers; ++index) {
    workers_.emplace_back(settings, index, observer, feed_.get());
    start_worker(index);
  }
  if (settings.host.tokenizers || !settings.host.frontend.empty())
    intake_ = std::make_unique<Intake>(settings, observer);
}

Pool::~Pool() = default;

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
  if (!workers_[target.worker].is_up()) return;  // only its last tokens were on their way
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
    if (feed_) next_news_[index] = workers_[index].publish(instant_);
  }
  due_.clear();
}

bool Pool::drained() {
  return std::ranges::all_of(workers_, [](Worker& worker) {
    for (std::size_t i = 0; worker.is_up() && i < worker.rank_count(); ++i)
      if (!worker.scheduler(i).drained()) return false;
    return true;
  });
}

std::span<const engine::Pass> Pool::end_pass(std::uint32_t index) {
  events_.set(index, kNever);
  mark_due(index);
  const std::span<const engine::Pass> passes = workers_[index].complete();
  if (keeps_books_) tell_router(workers_[index], passes);
  return passes;
}

void Pool::deliver(routing::Target target, const workload::Request& request) {
  Worker& worker = workers_[target.worker];
  const bool plans_now = wake(target.worker);
  if (!kv_sources_.empty()) start_pull(target, request);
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
