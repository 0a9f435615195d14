#include "report/explain/time_logger.h"

#include <algorithm>
#include <utility>

namespace servecast::report {

using cluster::Rank;
using engine::Lack;
using engine::Pass;
using workload::RequestId;

TimeLogger::TimeLogger(const cluster::Deployment& deployment, timing::FrontEnd front_end) {
  log_.front_end = front_end;
  log_.reserves_first = deployment.prefill && deployment.serving.engine.backend == Backend::kSglang;
  const auto set_up = [](Pool& pool, const cluster::PoolSettings& settings) {
    pool.timer = settings.make_timer();
    pool.lock_step_ranks = settings.engine.attention_dp;
    pool.workers_per_replica = settings.independent_ranks;
    pool.stages = settings.engine.pipeline_stages;
  };
  set_up(pools_.front(), deployment.first());
  if (deployment.prefill) set_up(pools_.back(), deployment.serving);
}

void TimeLogger::on_start(workload::PrefixTree& /*tree*/, const Time& now) { now_ = &now; }

engine::WaitListener* TimeLogger::listen_to_waits(const Rank& rank) {
  Pool& pool = pool_of(rank.role);
  while (pool.ranks.size() <= rank.index) pool.ranks.emplace_back(*this, std::max(2, pool.stages));
  while (pool.workers.size() <= rank.index / pool.lock_step_ranks) pool.workers.emplace_back();
  return &pool.ranks[rank.index];
}

void TimeLogger::on_arrival(const workload::Request& /*request*/) { log_.requests.emplace_back(); }

void TimeLogger::on_placement(RequestId id, const Rank& rank) {
  TimeLog::Request& request = log_.requests[id];
  if (!request.has_token) {
    (rank.role == engine::Role::kDecode ? request.decode : request.first) = {*now_, rank.index};
  } else if (rank.role != engine::Role::kPrefill) {
    log_.detours[faults_.at(id)].rank = rank.index;
  }
}

void TimeLogger::on_plan(const Rank& rank, const Pass& pass, Time now) {
  if (!pass.admitted.empty()) pool_of(rank.role).ranks[rank.index].log().admissions.push_back(now);
  for (const Pass::Admission& admission : pass.admitted)
    if (TimeLog::Detour* detour = last_preemption(admission.id)) detour->end = now;
  for (const RequestId id : pass.preempted) {
    preemptions_[id] = log_.detours.size();
    log_.detours.push_back({id, Cause::kPreemption, now, now});
  }
}

void TimeLogger::on_pass_end(const Rank& rank, const Pass& pass, FineTime end,
                             FineTime /*received*/) {
  for (const Pass::Emission& emission : pass.emitted) note_token(emission.id, coarse(end));
  for (const Pass::Ending& ending : pass.ended)
    log_.requests[ending.outcome.id].last_token_made = coarse(end);
  Pool& pool = pool_of(rank.role);
  ending_.push_back(&pass);
  if (ending_.size() < pool.lock_step_ranks) return;
  // Where passes overlap, a moment belongs to the oldest in flight.
  Worker& worker = pool.workers[rank.index / pool.lock_step_ranks];
  const Time begin = std::max(worker.last_end, pool.ranks[rank.index].planned_at(pass.number));
  worker.last_end = coarse(end);
  log_pass(pool, worker, begin, worker.last_end);
  ending_.clear();
}

void TimeLogger::on_handoff(RequestId id, cluster::Milestone milestone, Time /*now*/) {
  if (milestone == cluster::Milestone::kHeld) preemptions_.erase(id);
}

void TimeLogger::on_forwarded_token(RequestId id, Time now, FineTime /*received*/) {
  note_token(id, now);
  log_.requests[id].last_token_made = now;
}

void TimeLogger::on_worker(const cluster::WorkerChange& change) {
  Pool& pool = pool_of(change.role);
  const std::size_t first = change.worker * pool.workers_per_replica;
  const std::size_t end = std::min(first + pool.workers_per_replica, pool.workers.size());
  for (std::size_t index = first; index < end; ++index)
    pool.workers[index].slowdown = change.slowdown;
  if (!change.stops()) return;
  for (std::size_t rank = first * pool.lock_step_ranks; rank < end * pool.lock_step_ranks; ++rank)
    pool.ranks[rank].on_lack(Lack::kNothing);
}

// The fault lasts until its next token.
void TimeLogger::on_interrupt(RequestId id, Time now) {
  preemptions_.erase(id);
  sleeps_.erase(id);
  TimeLog::Request& request = log_.requests[id];
  if (!request.has_token) {
    request.lost_before_token = true;
  } else if (faults_.try_emplace(id, log_.detours.size()).second) {
    log_.detours.push_back({id, Cause::kFault, now, kNever});
  }
}

TimeLog TimeLogger::finish() && {
  const auto move_into = [](TimeLog::Pool& log, Pool& pool) {
    for (Worker& worker : pool.workers) log.workers.push_back(std::move(worker.log));
    for (RankListener& rank : pool.ranks) log.ranks.push_back(std::move(rank.log()));
  };
  move_into(log_.first, pools_.front());
  move_into(log_.decode, pools_.back());
  std::ranges::stable_sort(log_.detours, {}, &TimeLog::Detour::request);
  return std::move(log_);
}

void TimeLogger::note_token(RequestId id, Time made) {
  log_.requests[id].has_token = true;
  if (faults_.empty()) return;
  if (const auto fault = faults_.extract(id)) log_.detours[fault.mapped()].end = made;
}

void TimeLogger::log_pass(Pool& pool, Worker& worker, Time begin, Time end) {
  TimeLog::Worker& log = worker.log;
  Time not_before{};
  Time not_until{};
  bool prefills = false;
  for (const Pass* pass : ending_) {
    not_before = std::max(not_before, pass->not_before);
    not_until = std::max(not_until, pass->not_until);
    prefills |= !pass->prefilled.empty();
  }
  const Time start = std::max(begin, std::min(not_before, end));
  log.stalls.add(begin, start);
  const Time computed =
      not_until < end ? end : std::min(end, start + time_of_passes(pool, worker, true));
  log.stalls.add(computed, end);
  if (!prefills) return;
  log.prefill.add(start, computed);
  log.excess.add(start, computed - time_of_passes(pool, worker, false));
  share_prefill(computed - start, end);
}

// Ranks compute side by side, so the one with the most prompt tokens accounts for the whole pass.
void TimeLogger::share_prefill(Duration duration, Time end) {
  std::int64_t most = 1;
  for (const Pass* pass : ending_) most = std::max(most, pass->load.prefill_tokens);
  for (const Pass* pass : ending_) {
    for (std::size_t i = 0; i < pass->prefilled.size(); ++i) {
      if (TimeLog::Detour* detour = last_preemption(pass->prefilled[i])) {
        detour->end = std::max(detour->end, end);
        continue;
      }
      const timing::Chunk& chunk = pass->load.chunks[i];
      const __int128 part = __int128{duration.count()} * (chunk.end - chunk.start) / most;
      log_.requests[pass->prefilled[i]].own_prefill += Duration(static_cast<Duration::rep>(part));
    }
  }
}

/// What the ending passes take of one pipeline stage.
Duration TimeLogger::time_of_passes(Pool& pool, const Worker& worker, bool with_prompts) {
  std::int64_t group_tokens = 0;
  for (const Pass* pass : ending_)
    group_tokens += pass->load.decode_requests + pass->load.draft_tokens;
  FineDuration slowest{};
  for (const Pass* pass : ending_) {
    const timing::PassLoad decodes{.chunks = {},
                                   .decode_requests = pass->load.decode_requests,
                                   .decode_context = pass->load.decode_context,
                                   .draft_tokens = pass->load.draft_tokens,
                                   .group_tokens = group_tokens};
    const timing::PassLoad& load = with_prompts ? pass->load : decodes;
    if (load.tokens() > 0) slowest = std::max(slowest, pool.timer->pass_time(load));
  }
  const Duration time = coarse(FineTime(slowest / pool.stages)).time_since_epoch();
  return std::chrono::round<Duration>(time * worker.slowdown);
}

TimeLog::Detour* TimeLogger::last_preemption(RequestId id) {
  const auto found = preemptions_.find(id);
  return found == preemptions_.end() ? nullptr : &log_.detours[found->second];
}

void TimeLogger::RankListener::on_planned(std::int64_t pass_number) {
  planned_[pass_number % planned_.size()] = *logger_.now_;
}

void TimeLogger::RankListener::on_lack(Lack lack) {
  if (lack == lack_) return;
  if (Spans* ended = spans_of(std::exchange(lack_, lack))) ended->close(*logger_.now_);
  if (Spans* begun = spans_of(lack)) begun->open(*logger_.now_);
}

void TimeLogger::RankListener::on_sleep(RequestId id) {
  std::vector<TimeLog::Detour>& detours = logger_.log_.detours;
  if (logger_.sleeps_.try_emplace(id, detours.size()).second)
    detours.push_back({id, Cause::kTierLoad, *logger_.now_, *logger_.now_});
}

void TimeLogger::RankListener::on_wake(RequestId id) {
  if (const auto sleep = logger_.sleeps_.extract(id))
    logger_.log_.detours[sleep.mapped()].end = *logger_.now_;
}

Spans* TimeLogger::RankListener::spans_of(Lack lack) {
  const std::array<Spans*, 4> all = {nullptr, &log_.no_slots, &log_.no_kv, &log_.backed_up};
  return all.at(static_cast<std::size_t>(lack));
}

}  // namespace servecast::report
