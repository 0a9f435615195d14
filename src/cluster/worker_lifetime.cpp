// How a worker starts, stops and changes its speed.

#include <algorithm>
#include <cmath>

#include "cluster/cache_feed.h"
#include "cluster/worker.h"

namespace servecast::cluster {
namespace {

using engine::Pass;

kv::Port& connect(kv::Tiers& tiers, const PoolSettings& pool, const kv::OffloadSettings& offload,
                  const Rank& rank, kv::Listener* gpu, const auto& listen) {
  return tiers.connect(
      {offload,
       pool.engine.block_size,
       static_cast<std::uint8_t>(rank.role),
       rank.target.worker,
       rank.index,
       {gpu, listen(kv::Tier::kHost, offload.host.shared),
        offload.storage ? listen(kv::Tier::kStorage, offload.storage->shared) : nullptr}});
}

}  // namespace

Worker::Worker(const PoolSettings& settings, std::uint32_t index, Observer& observer,
               CacheFeed* feed)
    : timer_(settings.make_timer()),
      observer_(observer),
      feed_(feed),
      past_lookups_(settings.engine.attention_dp) {
  const auto count = static_cast<std::uint32_t>(settings.engine.attention_dp);
  const std::uint32_t together = count * settings.independent_ranks;
  for (std::uint32_t rank = index * count; rank < (index + 1) * count; ++rank) {
    const routing::Target target{rank / together, static_cast<std::uint16_t>(rank % together)};
    ranks_.push_back({settings.engine.role, target, rank});
  }
}

void Worker::start(const PoolSettings& settings, engine::Surroundings around, kv::Tiers& tiers) {
  engine::Settings engine = settings.engine;
  engine.overlap = engine.overlap && engine.pipeline_stages == 1;  // a pipeline overlaps as it is
  for (const Rank& rank : ranks_) {
    around.rank = rank.index;
    around.waits = observer_.listen_to_waits(rank);
    const auto listen = [&](kv::Tier tier, bool is_shared) {
      kv::Listener* listener = observer_.listen(rank, tier);
      return feed_ ? feed_->tap(rank.index, tier, is_shared, listener) : listener;
    };
    around.listener = listen(kv::Tier::kGpu, false);
    if (settings.offload)
      around.tiers = &connect(tiers, settings, *settings.offload, rank, around.listener, listen);
    schedulers_.push_back(engine::make_scheduler(engine, around));
    if (observer_.counts_lookups()) schedulers_.back()->count_lookups();
    if (settings.images) towers_.emplace_back(*settings.images);
    if (settings.host.detokenizers) detokenizers_.emplace_back(*settings.host.detokenizers);
  }
  ranks_confer_ = schedulers_.front()->reads_group_counts();
  flights_.resize(engine.overlap ? 2 : engine.pipeline_stages, {std::vector<Pass>(ranks_.size())});
  stage_free_.assign(engine.pipeline_stages, {});
}

void Worker::stop(Time now, std::vector<engine::Casualty>& casualties) {
  for (std::size_t i = 0; i < ranks_.size(); ++i) {
    std::vector<const Pass*> lost;
    for (std::size_t age = 0; age < in_flight_; ++age) {
      lost.push_back(&flight(age).passes[i]);
      observer_.on_pass_lost(ranks_[i], *lost.back(), now);
    }
    if (std::optional<engine::Lookups> lookups = schedulers_[i]->gauges().lookups) {
      lookups->add(past_lookups_[i].value_or(engine::Lookups{}));
      past_lookups_[i] = lookups;
    }
    const std::vector<engine::Casualty> of_rank = schedulers_[i]->halt(lost);
    casualties.insert(casualties.end(), of_rank.begin(), of_rank.end());
  }
  schedulers_.clear();
  towers_.clear();
  detokenizers_.clear();
  flights_.clear();
  oldest_ = in_flight_ = 0;
  group_ = {.pass = group_.pass};
}

void Worker::set_slowdown(double factor) {
  slowdown_ = std::llround(factor * kFullSpeed);
  retimed_at_ = group_.pass;
}

bool Worker::is_empty() const {
  return !has_passes() && std::ranges::all_of(schedulers_, [](const auto& rank) {
    return rank->request_count() == 0;
  });
}

}  // namespace servecast::cluster
