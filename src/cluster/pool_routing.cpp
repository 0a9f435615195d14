// A pool's dealings with its router. A target's id is its rank's index.

#include <algorithm>

#include "cluster/cache_feed.h"
#include "cluster/pool.h"
#include "kv/eviction/future.h"
#include "routing/router.h"

namespace servecast::cluster {
namespace {

using engine::Role;
using routing::Decision;
using routing::Fate;
using workload::Request;
using Verdict = Decision::Verdict;

routing::Stage stage_of(Role role) {
  if (role == Role::kAggregated) return routing::Stage::kWhole;
  return role == Role::kPrefill ? routing::Stage::kPrefill : routing::Stage::kDecode;
}

Fate fate_of(workload::Status status) {
  if (status == workload::Status::kCompleted) return Fate::kCompleted;
  return status == workload::Status::kCanceled ? Fate::kCanceled : Fate::kFailed;
}

decltype(routing::Fleet::prefill_time) prefill_time(const PoolSettings& settings) {
  return [timer = std::shared_ptr(settings.make_timer()), load = timing::PassLoad{}](
             Tokens cached, Tokens prompt) mutable {
    load.chunks.assign({{cached, prompt}});
    load.group_tokens = load.prefill_tokens = prompt - cached;
    return std::chrono::duration_cast<Duration>(timer->pass_time(load));
  };
}

routing::Fleet fleet_of(const PoolSettings& settings, const config::Router& keys,
                        Observer& observer) {
  const engine::Settings& engine = settings.engine;
  routing::Fleet fleet{
      .stage = stage_of(engine.role),
      .block_size = engine.block_size,
      .stride =
          engine.role == Role::kAggregated ? static_cast<std::uint32_t>(engine.attention_dp) : 1,
      .trace = [&observer](std::string_view line) { observer.on_router_trace(line); }};
  if (const std::optional<kv::OffloadSettings>& offload = settings.offload) {
    fleet.shares_host = offload->host.shared;
    fleet.shares_storage = offload->storage && offload->storage->shared;
    fleet.pulls_from_peers = offload->peers.has_value();
  }
  if (keys.prefill_load_model != config::PrefillLoadModel::kNone)
    fleet.prefill_time = prefill_time(settings);
  return fleet;
}

}  // namespace

void Pool::make_router(const PoolSettings& settings, workload::PrefixTree& tree) {
  const auto chosen = settings.router ? settings.router : std::make_shared<routing::Settings>();
  const config::Router& keys = chosen->keys;
  router_ = std::make_unique<routing::Router>(chosen, fleet_of(settings, keys, observer_), tree);
  keeps_books_ = router_->keeps_books();
  hears_every_token_ = keys.track_output_blocks && engine_.role != Role::kPrefill;
  if (router_->needs().metrics_interval != Duration{})
    next_scrape_ = Time(router_->needs().metrics_interval);
  if (router_->index().hears_events())
    feed_ = std::make_unique<CacheFeed>(*router_, tree, instant_.now, from_ms(keys.kv_event_lag_ms),
                                        router_->needs().events_interval);
}

void Pool::open(std::uint32_t index) {
  const Worker& worker = workers_[index];
  for (std::size_t i = 0; i < worker.rank_count(); ++i)
    router_->open(worker.rank(i).index,
                  {worker.rank(i).target.dp_rank,
                   static_cast<std::uint16_t>(engine_.attention_dp * independent_ranks_),
                   engine_.blocks, engine_.max_batched_tokens});
}

Placement Pool::place(const Request& request) {
  const bool prefills = engine_.role == Role::kPrefill;
  routing::Call call{.id = request.id,
                     .arrival = request.arrival,
                     .prompt = {request.tokens.edge, request.prompt_tokens},
                     .session = request.has_session ? std::uint64_t{request.session} + 1 : 0,
                     .sibling_group = request.sibling_group,
                     .hints = request.hints,
                     .priority = request.priority,
                     .strict_priority = request.strict_priority,
                     .policy_class = request.policy_class,
                     .dp_rank = prefills && request.prefill_dp_rank != workload::kAnyRank
                                    ? request.prefill_dp_rank
                                    : request.dp_rank};
  // The rank that failed it is closed or has started afresh, so there is none to avoid.
  call.is_retry = request.is_retry;
  // What `belady` knows holds only if requests return to the ranks of its first run.
  if (const kv::Future* future = engine_.eviction.future)
    if (const auto rank = future->rank_of(request.id); rank && router_->is_open(*rank))
      call.target = *rank;
  if (feed_) {
    const Tokens shared = request.output_is_shared ? request.tokens.length : request.prompt_tokens;
    feed_->expect(request.id, shared / engine_.block_size, call.session);
    bring_index_up();
  }
  Decision decision = router_->submit(call, instant_.now);
  if (!keeps_books_ && decision.verdict == Verdict::kPlaced)
    decision.target = rank_within(decision.target, call);
  return announce(decision);
}

// Blind round robin only picks a worker, and leaves its rank to the request or to the engine.
routing::TargetId Pool::rank_within(routing::TargetId turn, const routing::Call& call) const {
  if (call.target != routing::kNoTarget) return call.target;
  if (call.dp_rank != workload::kAnyRank) {
    const std::uint32_t ranks = engine_.attention_dp * independent_ranks_;
    return turn - turn % ranks + call.dp_rank % ranks;
  }
  if (engine_.attention_dp == 1 || engine_.backend == Backend::kSglang ||
      engine_.rules.rotates_ranks)
    return turn;
  const routing::Target target = target_of(turn);
  return turn - target.dp_rank + workers_[target.worker].least_loaded_rank(target.dp_rank);
}

bool Pool::has_placements() const { return waiting_ > 0 && router_->has_news(instant_.now); }

std::optional<Placement> Pool::next_placement() {
  if (!has_placements()) return std::nullopt;
  if (feed_) bring_index_up();
  const std::optional<Decision> decision = router_->next(instant_.now);
  return decision ? std::optional(announce(*decision)) : std::nullopt;
}

Time Pool::next_router_timer() const { return router_->next_timer(); }

bool Pool::withdraw(workload::RequestId id) {
  const std::optional<Decision> decision = router_->withdraw(id);
  if (decision) announce(*decision);
  return decision.has_value();
}

void Pool::tell_router(const workload::Outcome& outcome) {
  kv_sources_.erase(outcome.id);
  if (feed_) feed_->forget(outcome.id);
  router_->on_end(outcome.id, fate_of(outcome.status), outcome.generated, instant_.now);
}

void Pool::tell_tokens(workload::RequestId id, Tokens count) {
  if (keeps_books_) router_->on_tokens(id, count, instant_.now);
}

void Pool::tell_router(const Worker& worker, std::span<const engine::Pass> passes) {
  for (std::size_t i = 0; i < passes.size(); ++i) {
    if (passes[i].emitted.empty()) continue;
    if (!hears_every_token_ && router_->load(worker.rank(i).index).prefilling == 0) continue;
    for (const engine::Pass::Emission& emission : passes[i].emitted)
      router_->on_tokens(emission.id, emission.count, instant_.now);
  }
}

Placement Pool::announce(const Decision& decision) {
  waiting_ = router_->waiting();
  if (keeps_books_ || decision.queued_at != kNever || decision.verdict != Verdict::kPlaced)
    observer_.on_routing(engine_.role, decision, instant_.now);
  Placement placement{decision.id, decision.verdict, decision.reason};
  if (decision.verdict != Verdict::kPlaced) return placement;
  placement.target = target_of(decision.target);
  if (decision.kv_source != routing::kNoTarget) kv_sources_[decision.id] = decision.kv_source;
  observer_.on_placement(decision.id,
                         workers_[placement.target.worker].rank(placement.target.dp_rank));
  return placement;
}

// The source answers between two of its passes.
void Pool::start_pull(routing::Target target, const Request& request) {
  const auto hint = kv_sources_.extract(request.id);
  if (!hint) return;
  const routing::Target source = target_of(hint.mapped());
  const Time at = wake(source.worker) ? instant_.now : workers_[source.worker].next_event();
  scheduler(target).pull(request, scheduler(source), at);
}

// The passes of a stretch evict blocks too, which the router must have heard of.
void Pool::bring_index_up() {
  for (std::size_t index = 0; index < workers_.size(); ++index)
    if (next_news_[index] <= instant_.now) next_news_[index] = workers_[index].publish(instant_);
  feed_->deliver();
}

Time Pool::scrape_before(Time next) {
  const Duration interval = router_->needs().metrics_interval;
  if (next_scrape_ == instant_.now) {
    for (Worker& worker : workers_) {
      if (!worker.is_up()) continue;
      worker.catch_up(instant_.now);
      for (std::size_t i = 0; i < worker.rank_count(); ++i) {
        const engine::Gauges gauges = worker.scheduler(i).gauges();
        router_->on_metrics(worker.rank(i).index,
                            {static_cast<double>(gauges.held_blocks) / gauges.total_blocks,
                             gauges.running, gauges.waiting});
      }
    }
    next_scrape_ += interval;
  }
  // Only the last of several scrapes with nothing between them can matter.
  if (next_scrape_ < next)
    next_scrape_ += (next - next_scrape_ - Duration(1)) / interval * interval;
  return std::min(next, next_scrape_);
}

}  // namespace servecast::cluster
