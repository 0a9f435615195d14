#include "kv/tiers/port.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "kv/tiers/tiers.h"

namespace servecast::kv {
namespace {

using Kind = Job::Kind;
using Run = TierPool::Run;
using State = TierPool::State;

std::int64_t count(std::span<const Run> runs, State state) {
  std::int64_t blocks = 0;
  for (const Run& run : runs)
    if (run.state == state) blocks += run.blocks.size();
  return blocks;
}

bool overlaps(const Job& job, const BlockRange& part) {
  return std::ranges::any_of(job.parts, [&](const BlockRange& own) {
    return own.edge == part.edge && own.begin < part.end && part.begin < own.end;
  });
}

/// The leading blocks of `blocks` that `room` has a place for, which it loses.
BlockRange take(BlockRange blocks, std::int64_t& room) {
  blocks.end =
      blocks.begin + static_cast<std::int32_t>(std::min<std::int64_t>(blocks.size(), room));
  room -= blocks.size();
  return blocks;
}

void unpin(TierPool& pool, const Job& job) {
  for (const BlockRange& part : job.parts | std::views::reverse) pool.unpin(part);
}

}  // namespace

Port::Port(Tiers& tiers, const OffloadSettings& settings, const Place& place, const Way& host,
           const Way& storage, Listener* gpu_listener)
    : tiers_(tiers),
      settings_(settings),
      place_(place),
      host_(host),
      storage_(storage),
      gpu_listener_(gpu_listener) {}

// What a rank evicted after its last plan was never written back.
Port::~Port() {
  for (const BlockRange& blocks : evicted_) tiers_.tree_.release(blocks.edge);
}

Port::HostRun Port::look_up(const BlockRange& blocks) {
  HostRun found;
  if (blocks.size() <= 0) return found;
  host_.pool->survey(blocks, runs_);
  for (const Run& run : runs_) {
    if (run.state == State::kAbsent) break;
    if (run.state != State::kPending && found.filled == found.blocks)
      found.filled += run.blocks.size();
    found.blocks += run.blocks.size();
    found.is_loading |= std::ranges::any_of(jobs_, [&](const Job* job) {
      return job->kind == Kind::kLoad && overlaps(*job, run.blocks);
    });
  }
  return found;
}

std::optional<Job*> Port::store(const BlockRange& blocks) {
  TierPool& host = *host_.pool;
  host.survey(blocks, runs_);
  const std::int64_t absent = count(runs_, State::kAbsent);
  if (absent == 0) return nullptr;
  if (absent + count(runs_, State::kIdle) > host.available()) return std::nullopt;
  host.renew(blocks);  // so that it evicts others
  Job& job = new_job(Kind::kStore);
  for (const Run& run : runs_) {
    if (run.state != State::kAbsent) continue;
    host.reserve(run.blocks, host_.user);
    job.parts.push_back(run.blocks);
  }
  if (planning_) {
    job.pass = *planning_;
  } else {
    submit(job, tiers_.now_);
  }
  return &job;
}

Time Port::load(const BlockRange& blocks, workload::RequestId request, Time at) {
  Job& job = new_job(Kind::kLoad);
  job.request = request;
  split_by_edge(tiers_.tree_, place_.block_size, blocks, job.parts);
  host_.pool->pin(blocks);
  settle_pull(request, blocks.size());
  submit(job, std::max(at, tiers_.now_));
  return job.end;
}

Port::Fetch Port::fetch(const BlockRange& blocks, std::int32_t least) {
  Fetch fetch;
  if (blocks.size() <= 0) return fetch;
  StorageTotals& totals = tiers_.storage_;
  host_.pool->survey(blocks, runs_);
  std::int64_t room = host_.pool->available() - count(runs_, State::kIdle);
  Job& job = new_job(Kind::kRead);
  std::int64_t from_others = 0;
  const auto follow = [&](const Run& run) {
    fetch.waits |= run.state == State::kPending;
    if (run.state == State::kAbsent || run.state == State::kPending) {
      ++totals.lookup_probes;
      totals.lookup_pending += run.state == State::kPending ? 1 : 0;
      return false;
    }
    const BlockRange part = take(run.blocks, room);
    if (part.size() > 0) job.parts.push_back(part);
    if (run.writer != storage_.user) from_others += part.size();
    return part.size() == run.blocks.size();
  };
  for (const Run& run : runs_) {
    fetch.waits |= run.state == State::kPending;
    if (run.state != State::kAbsent) continue;
    storage_.pool->survey(run.blocks, lower_runs_);
    if (!std::ranges::all_of(lower_runs_, follow)) break;
  }
  totals.lookup_probes += job.blocks();
  totals.lookup_hits += job.blocks();
  if (job.blocks() < least) job.parts.clear();
  fetch.blocks = static_cast<std::int32_t>(job.blocks());
  if (fetch.blocks > 0) {
    fetch.waits = true;
    totals.cross_worker_read_blocks += from_others;
    host_.pool->renew(blocks);
  }
  for (const BlockRange& part : job.parts) {
    storage_.pool->pin(part);
    host_.pool->reserve(part, host_.user);
  }
  submit(job, tiers_.now_);
  return fetch;
}

const Job* Port::store_of(workload::RequestId request) const {
  for (const Job* job : jobs_ | std::views::reverse)
    if (job->kind == Kind::kStore && job->request == request) return job;
  return nullptr;
}

void Port::on_release(workload::RequestId request) {
  for (Job* job : jobs_)
    if (job->request == request) job->request_holds = false;
}

std::span<Job* const> Port::begin_plan(std::int64_t pass) {
  planning_ = pass;
  has_news_ = false;
  for (Job* job : noticed_) tiers_.jobs_.give_back(*job);
  noticed_.clear();
  noticed_.swap(ended_);
  for (Job* job : noticed_) notice(*job);
  return noticed_;
}

Time Port::end_plan() {
  planning_.reset();
  write_back();
  const Time fence = exchange_fence({});
  return fence > tiers_.now_ ? fence : Time{};
}

void Port::end_pass(std::int64_t pass) {
  for (Job* job : jobs_)
    if (job->submitted == kNever && job->pass <= pass) tiers_.submit(*job, tiers_.now_);
}

void Port::write_back() {
  if (evicted_.empty()) return;
  TierPool& host = *host_.pool;
  // Those evicted last are nearest the start of their prompts, and the first to be given room.
  for (const BlockRange& blocks : evicted_) host.renew(blocks);
  std::int64_t room = host.available();
  Job& job = new_job(Kind::kStore);
  for (const BlockRange& blocks : evicted_ | std::views::reverse) {
    host.survey(blocks, runs_);
    for (const Run& run : runs_) {
      if (run.state != State::kAbsent || room == 0) continue;
      job.parts.push_back(take(run.blocks, room));
      host.reserve(job.parts.back(), host_.user);
    }
  }
  for (const BlockRange& blocks : evicted_) tiers_.tree_.release(blocks.edge);
  evicted_.clear();
  if (submit(job, tiers_.now_)) raise_fence(job.end);
}

void Port::disconnect() {
  is_disconnected_ = true;
  has_news_ = true;  // so that it is never woken
  for (const BlockRange& blocks : evicted_) tiers_.tree_.release(blocks.edge);
  evicted_.clear();
  end_pass(std::numeric_limits<std::int64_t>::max());
  forget_ended();
}

void Port::forget_ended() {
  for (Job* job : ended_) notice(*job);
  ended_.clear();
}

void Port::watch() {
  if (!std::exchange(watching_, true)) tiers_.watching_.push_back(this);
}

bool Port::minds_evictions() const {
  return settings_.copies_at_eviction() || std::ranges::any_of(jobs_, &Job::stores_idle_blocks);
}

void Port::on_store(const BlockRange& blocks, std::optional<workload::RequestId> request) {
  if (gpu_listener_) gpu_listener_->on_store(blocks, request);
}

void Port::on_evict(const BlockRange& blocks) {
  if (gpu_listener_) gpu_listener_->on_evict(blocks);
  if (!minds_evictions()) return;
  split_by_edge(tiers_.tree_, place_.block_size, blocks, parts_);
  for (const BlockRange& part : parts_ | std::views::reverse) {
    if (!settings_.copies_at_eviction()) {
      for (const Job* job : jobs_)
        if (job->stores_idle_blocks() && job->end != kNever && overlaps(*job, part))
          raise_fence(job->end);
    } else if (!evicted_.empty() && evicted_.back().edge == part.edge &&
               evicted_.back().begin == part.end) {
      evicted_.back().begin = part.begin;
    } else {
      tiers_.tree_.retain(part.edge);
      evicted_.push_back(part);
    }
  }
}

Job& Port::new_job(Kind kind) { return *jobs_.emplace_back(&tiers_.new_job(kind, *this)); }

bool Port::submit(Job& job, Time at) {
  if (job.parts.empty()) {
    std::erase(jobs_, &job);
    tiers_.jobs_.give_back(job);
    return false;
  }
  tiers_.submit(job, at);
  return true;
}

void Port::on_end(Job& job) {
  ended_.push_back(&job);
  TierPool& host = *host_.pool;
  if (job.kind != Kind::kLoad)
    for (const BlockRange& part : job.parts)
      (job.kind == Kind::kWrite ? *storage_.pool : host).fill(part);
  if (job.kind == Kind::kWrite || job.kind == Kind::kRead) unpin(*storage_.pool, job);
  if (job.kind == Kind::kPull) unpin(*job.source->host_.pool, job);
  // What is to be written on, and what has been, stays on the host until that is noticed.
  const bool stays = job.kind == Kind::kWrite || (job.kind == Kind::kStore && settings_.storage);
  if (!stays) unpin(host, job);
  if (job.kind == Kind::kLoad && settings_.write == WritePolicy::kSwap && !settings_.host.shared)
    for (const BlockRange& part : job.parts | std::views::reverse) host.drop(part);
  if (!is_disconnected_) return;
  forget_ended();
  if (job.kind != Kind::kStore && job.kind != Kind::kWrite) return;
  for (const BlockRange& part : job.parts | std::views::reverse)
    (job.kind == Kind::kWrite ? *storage_.pool : host).drop(part);
}

void Port::notice(Job& job) {
  std::erase(jobs_, &job);
  if (job.kind == Kind::kStore && settings_.storage) {
    if (!is_disconnected_) write_to_storage(job);
    unpin(*host_.pool, job);
  }
  if (job.kind == Kind::kWrite) unpin(*host_.pool, job);
}

void Port::write_to_storage(const Job& store) {
  TierPool& storage = *storage_.pool;
  std::int64_t room = storage.available();
  for (const BlockRange& part : store.parts | std::views::reverse) {
    storage.survey(part, runs_);
    room -= count(runs_, State::kIdle);
    storage.renew(part);
  }
  Job& job = new_job(Kind::kWrite);
  for (const BlockRange& part : store.parts) {
    storage.survey(part, runs_);
    for (const Run& run : runs_) {
      if (run.state != State::kAbsent || room == 0) continue;
      job.parts.push_back(take(run.blocks, room));
      storage.reserve(job.parts.back(), storage_.user);
      host_.pool->pin(job.parts.back());
    }
  }
  submit(job, tiers_.now_);
}

}  // namespace servecast::kv
