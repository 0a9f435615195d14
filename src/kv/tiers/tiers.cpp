#include "kv/tiers/tiers.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace servecast::kv {
namespace {

/// Spares those that a peer still pulls from. Returns the evictions that the freed ones had made.
std::int64_t free_others(std::vector<std::unique_ptr<TierPool>>& pools,
                         const std::unordered_set<const TierPool*>& in_use) {
  std::int64_t evictions = 0;
  std::erase_if(pools, [&](const std::unique_ptr<TierPool>& pool) {
    if (in_use.contains(pool.get()) || pool->available() < pool->capacity()) return false;
    evictions += pool->evictions();
    return true;
  });
  return evictions;
}

}  // namespace

Port& Tiers::connect(const User& user) {
  const bool new_pool = ports_.empty() || ports_.back().place().pool != user.pool;
  const bool new_worker =
      new_pool || ports_.back().place().worker != user.worker || ports_.back().is_disconnected_;
  if (new_worker) ++workers_;
  if (new_worker && now_ > Time{}) free_lost_pools(user);
  const auto reach = [&](Tier tier, const TierSettings& settings, bool needs_own) {
    Access& way = access(user.pool, tier, settings);
    if (!way.pool || (needs_own && !settings.shared)) {
      auto& pools = tier == Tier::kHost ? hosts_ : storages_;
      way.pool = pools.emplace_back(make_pool_(tree_, user.block_size, settings.blocks)).get();
    }
    if (Listener* listener = user.listeners.at(static_cast<std::size_t>(tier)))
      way.pool->add_listener(*listener);
    const std::uint32_t link_user =
        tier == Tier::kHost ? static_cast<std::uint32_t>(ports_.size()) : workers_;
    return Port::Way{way.pool, way.down, way.up, link_user};
  };
  const Port::Way host = reach(Tier::kHost, user.settings.host, true);
  const Port::Way storage = user.settings.storage
                                ? reach(Tier::kStorage, *user.settings.storage, new_worker)
                                : Port::Way{};
  if (user.settings.peers && peer_link_ == nullptr)
    peer_link_ = &links_.emplace_back(Link::Service::kTogether, 0);
  return ports_.emplace_back(*this, user.settings,
                             Port::Place{user.pool, user.worker, user.rank, user.block_size}, host,
                             storage, user.listeners.front());
}

// Storage goes only if `successor` brings its own, as `totals` reports none without a pool.
void Tiers::free_lost_pools(const User& successor) {
  std::unordered_set<const TierPool*> in_use = {shared_.front().pool, shared_.back().pool};
  for (const Port& port : ports_)
    if (!port.is_disconnected_ || port.has_jobs())
      in_use.insert({port.host_.pool, port.storage_.pool});
  free_others(hosts_, in_use);
  if (successor.settings.storage) storage_.evictions += free_others(storages_, in_use);
}

Tiers::Access& Tiers::access(std::uint8_t pool, Tier tier, const TierSettings& settings) {
  Access& way = (settings.shared ? shared_ : private_.at(pool)).at(tier == Tier::kHost ? 0 : 1);
  if (way.down) return way;
  const auto service =
      tier == Tier::kHost && !settings.shared ? Link::Service::kInTurn : Link::Service::kTogether;
  way.down =
      &links_.emplace_back(service, settings.shared ? settings.down.shared_bytes_per_second : 0);
  way.up = &links_.emplace_back(service, settings.shared ? settings.up.shared_bytes_per_second : 0);
  return way;
}

const std::vector<Port*>& Tiers::advance() {
  woken_.clear();
  for (Link& link : links_) {
    ended_.clear();
    while (link.next_event() == now_) link.advance(now_, ended_);
    for (Job* job : ended_) end(*job);
  }
  next_event_ = kNever;
  for (const Link& link : links_) next_event_ = std::min(next_event_, link.next_event());
  return woken_;
}

void Tiers::start(Link& link, const Link::Transfer& transfer) {
  transfer.job->end = link.start(transfer);
  next_event_ = std::min(next_event_, link.next_event());
}

Job& Tiers::new_job(Job::Kind kind, Port& port) {
  Job& job = jobs_.take();
  job.parts.clear();
  job = {.kind = kind, .port = &port, .parts = std::move(job.parts)};
  return job;
}

double Tiers::bytes_of(const Job& job) {
  const OffloadSettings& settings = job.port->settings_;
  const int gpus =
      job.kind == Job::Kind::kPull && settings.peers ? settings.peers->gpus_per_rank : 1;
  return static_cast<double>(job.blocks()) * settings.block_bytes * gpus;
}

void Tiers::submit(Job& job, Time at) {
  if (job.kind == Job::Kind::kPull) {
    submit_pull(job, at);
    return;
  }
  const Port& port = *job.port;
  const bool of_host = job.kind == Job::Kind::kStore || job.kind == Job::Kind::kLoad;
  const bool goes_down = job.kind == Job::Kind::kStore || job.kind == Job::Kind::kWrite;
  const Port::Way& way = of_host ? port.host_ : port.storage_;
  const TierSettings tier =
      of_host ? port.settings_.host : port.settings_.storage.value_or(TierSettings{});
  job.submitted = at;
  start(*(goes_down ? way.down : way.up),
        {&job, way.user, bytes_of(job), (goes_down ? tier.down : tier.up).bytes_per_second,
         at + tier.latency});
  ++totals_of(job.kind).submitted_jobs;
}

void Tiers::end(Job& job) {
  Port& port = *job.port;
  JobTotals& totals = totals_of(job.kind);
  ++totals.completed_jobs;
  totals.completed_bytes += bytes_of(job);
  totals.transfer_time += now_ - job.submitted;
  if (job.kind == Job::Kind::kPull) {
    peers_.blocks += job.blocks();
    peers_.partial_pulls += job.is_partial ? 1 : 0;
  }
  if (on_end_) on_end_(job);
  port.on_end(job);
  wake(port);
  std::erase_if(watching_, [&](Port* other) {
    const bool shares_storage =
        port.storage_.pool != nullptr && other->storage_.pool == port.storage_.pool;
    if (other->host_.pool != port.host_.pool && !shares_storage) return false;
    other->watching_ = false;
    wake(*other);
    return true;
  });
}

void Tiers::wake(Port& port) {
  if (!std::exchange(port.has_news_, true)) woken_.push_back(&port);
}

JobTotals& Tiers::totals_of(Job::Kind kind) {
  return *std::array{&stores_, &loads_, &storage_.write, &storage_.read, &peers_.pulls}.at(
      static_cast<std::size_t>(kind));
}

TierTotals Tiers::totals() const {
  TierTotals totals{.stores = stores_, .loads = loads_};
  if (const TierPool* host = shared_.front().pool)
    totals.shared_hosts.push_back({host->capacity(), host->resident(), host->used()});
  if (peer_link_) totals.peers = peers_;
  if (storages_.empty()) return totals;
  StorageTotals& storage = totals.storage.emplace(storage_);
  for (const auto& pool : storages_) {
    storage.evictions += pool->evictions();
    const auto uses_it = [&](const Port& port) {
      return port.storage_.pool == pool.get() && !port.is_disconnected_;
    };
    if (pool.get() != shared_.back().pool && std::ranges::none_of(ports_, uses_it)) continue;
    storage.resident_blocks += pool->resident();
    storage.pending_blocks += pool->used() - pool->resident();
  }
  return totals;
}

}  // namespace servecast::kv
