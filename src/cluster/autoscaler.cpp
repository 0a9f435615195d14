#include "cluster/autoscaler.h"

#include <algorithm>
#include <utility>

namespace servecast::cluster {
namespace {

using engine::Pass;
using scaling::Step;

std::vector<scaling::PoolLimits> limits_of(std::span<Pool* const> pools) {
  std::vector<scaling::PoolLimits> limits;
  for (const Pool* pool : pools) {
    const engine::Settings& engine = pool->engine();
    limits.push_back({.role = engine.role,
                      .ranks_per_worker = pool->ranks_per_replica(),
                      .kv_tokens = static_cast<double>(engine.blocks) * engine.block_size,
                      .context_length = static_cast<double>(engine.context_length),
                      .max_batched_tokens = static_cast<double>(engine.max_batched_tokens),
                      .max_sequences = static_cast<double>(engine.max_sequences)});
  }
  return limits;
}

Step step_of(const Pass& pass, Time end) {
  return {.wall_ms = to_ms(end - pass.started),
          .prefill_tokens = static_cast<double>(pass.load.prefill_tokens),
          .decode_requests = static_cast<double>(pass.load.decode_requests),
          .decode_kv_tokens = static_cast<double>(pass.load.decode_context)};
}

void add_latest_steps(Worker& worker, std::vector<Step>& steps) {
  for (std::size_t dp_rank = 0; dp_rank < worker.rank_count(); ++dp_rank) {
    const Pass* pass = worker.pass_under_way(dp_rank);
    Step& step = steps.emplace_back(pass ? step_of(*pass, worker.next_event()) : Step{});
    const engine::Backlog backlog = worker.scheduler(dp_rank).backlog();
    step.queued_prefill_tokens = backlog.prefill_tokens;
    step.queued_decode_kv_tokens = backlog.decode_tokens;
  }
}

}  // namespace

Autoscaler::Autoscaler(const scaling::Settings& settings, std::span<Pool* const> pools,
                       const Instant& instant, Observer& observer)
    : instant_(instant), observer_(observer), planner_(settings, limits_of(pools)) {
  pools_.reserve(pools.size());
  for (Pool* pool : pools) pools_.push_back({*pool});
}

void Autoscaler::on_arrival(const workload::Request& request) {
  if (origin_ != kNever) planner_.on_arrival(request.prompt_tokens);
}

void Autoscaler::on_end(const workload::Outcome& outcome) {
  if (origin_ != kNever && outcome.status == workload::Status::kCompleted)
    planner_.on_completion(outcome.generated);
}

// A stretch skips only passes that add nothing here. With speculation there is none.
void Autoscaler::on_passes(const Pool& pool, std::uint32_t worker, std::span<const Pass> passes) {
  Scaled& scaled = &pools_.front().pool == &pool ? pools_.front() : pools_.back();
  std::size_t rank = worker * passes.size();
  scaled.prefills.resize(std::max(scaled.prefills.size(), rank + passes.size()));
  for (const Pass& pass : passes) {
    scaling::Work& work = scaled.work;
    work.prefill_tokens += pass.load.prefill_tokens;
    for (const Pass::Admission& admission : pass.admitted) work.reused_tokens += admission.reused;
    if (pool.engine().speculation.drafts() > 0) work.decodes += pass.decoded;
    work.accepted_drafts += pass.accepted_drafts;
    if (pass.load.prefill_tokens > 0) scaled.prefills[rank] = step_of(pass, instant_.now);
    ++rank;
  }
}

void Autoscaler::tick() {
  std::vector<scaling::Reading> readings;
  readings.reserve(pools_.size());
  for (Scaled& scaled : pools_) readings.push_back(read(scaled));
  auto scaled = pools_.begin();
  for (const scaling::Decision& decision : planner_.tick(instant_.now, readings)) {
    observer_.on_scaling(decision);
    for (int workers = decision.from; workers < decision.to; ++workers)
      scaled->starting.push_back({instant_.now + scaled->pool.startup(), scaled->pool.add()});
    for (int workers = decision.from; workers > decision.to; --workers) remove_one(*scaled);
    has_acted_ |= decision.to != decision.from;
    ++scaled;
  }
}

Time Autoscaler::next_change() const {
  Time next = has_acted_ ? instant_.now : kNever;
  for (const Scaled& scaled : pools_)
    if (!scaled.starting.empty()) next = std::min(next, scaled.starting.front().at);
  return next;
}

void Autoscaler::advance() {
  has_acted_ = false;
  for (Scaled& scaled : pools_) {
    Pool& pool = scaled.pool;
    std::deque<Start>& starting = scaled.starting;
    for (; !starting.empty() && starting.front().at == instant_.now; starting.pop_front())
      pool.start(starting.front().replica);
    std::erase_if(scaled.draining, [&](std::uint32_t replica) {
      if (pool.state(replica) == WorkerState::kDraining && pool.is_empty(replica))
        pool.stop(replica, WorkerState::kGone);
      return pool.state(replica) == WorkerState::kGone;  // a fault may have seen to that
    });
  }
}

scaling::Reading Autoscaler::read(Scaled& scaled) {
  Pool& pool = scaled.pool;
  scaling::Reading reading{.prefills = std::exchange(scaled.prefills, {}),
                           .work = std::exchange(scaled.work, {})};
  std::erase_if(reading.prefills, [](const Step& step) { return step.prefill_tokens == 0; });
  std::int64_t steps = 0;
  for (std::uint32_t replica = 0; replica < pool.replicas(); ++replica) {
    const WorkerState state = pool.state(replica);
    reading.active += state == WorkerState::kActive ? 1 : 0;
    reading.starting += state == WorkerState::kStarting ? 1 : 0;
    reading.draining += state == WorkerState::kDraining ? 1 : 0;
    reading.down += state == WorkerState::kDown ? 1 : 0;
    pool.bring_up_to_date(replica);
    for (Worker& worker : pool.workers_of(replica)) {
      steps += worker.passes_planned() * static_cast<std::int64_t>(worker.rank_count());
      if (state == WorkerState::kActive) add_latest_steps(worker, reading.latest);
    }
  }
  reading.work.steps = steps - std::exchange(scaled.steps_before, steps);
  return reading;
}

// The newest goes first, but one that serves stays while another is down.
void Autoscaler::remove_one(Scaled& scaled) {
  Pool& pool = scaled.pool;
  if (!scaled.starting.empty()) {
    pool.stop(scaled.starting.back().replica, WorkerState::kGone);
    scaled.starting.pop_back();
    return;
  }
  for (const WorkerState state : {WorkerState::kDown, WorkerState::kActive}) {
    for (std::uint32_t replica = pool.replicas(); replica-- > 0;) {
      if (pool.state(replica) != state) continue;
      if (state == WorkerState::kDown) {
        pool.stop(replica, WorkerState::kGone);
      } else {
        pool.drain(replica);
        scaled.draining.push_back(replica);
      }
      return;
    }
  }
}

}  // namespace servecast::cluster
