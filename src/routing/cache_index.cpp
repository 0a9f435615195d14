#include "routing/cache_index.h"

#include <algorithm>
#include <cmath>

namespace servecast::routing {

using kv::Tier;

CacheIndex::CacheIndex(const config::Router& keys, const Fleet& fleet, workload::PrefixTree& tree)
    : tree_(tree),
      fleet_(fleet),
      is_kept_(keys.has_index()),
      hears_events_(keys.hears_events() && fleet.stage != Stage::kDecode),
      host_weight_(fleet.shares_host ? keys.shared_cache_multiplier : keys.host_cache_hit_weight),
      disk_weight_(fleet.shares_storage ? keys.shared_cache_multiplier
                                        : keys.disk_cache_hit_weight),
      told_{BlockSets(tree), BlockSets(tree), BlockSets(tree)} {
  if (!is_kept_ || fleet.stage == Stage::kDecode) return;
  if (hears_events_) {
    if (keys.predicted_ttl_seconds)
      routed_.emplace(tree, fleet.block_size, from_ms(*keys.predicted_ttl_seconds * 1000));
    if (keys.enable_session_prefix_index) sessions_.emplace(tree, fleet.block_size);
  } else if (keys.forgets_by_capacity()) {
    routed_.emplace(tree, fleet.block_size, std::nullopt);
  } else {
    routed_.emplace(tree, fleet.block_size, from_ms(keys.approximate_ttl_seconds * 1000));
  }
}

void CacheIndex::apply(const CacheEvent& event) {
  kv::split_by_edge(tree_, fleet_.block_size, event.blocks, parts_);
  BlockSets& sets = told_.at(static_cast<std::size_t>(event.tier));
  if (!event.stored) {
    sets.remove(event.target, parts_);
    return;
  }
  sets.add(event.target, parts_);
  if (sessions_ && event.session != 0)
    sessions_->advance(event.session, event.target, event.blocks);
}

void CacheIndex::clear(TargetId target) {
  for (BlockSets& sets : told_) sets.clear(target);
  if (routed_) routed_->clear(target);
}

void CacheIndex::match(Parts prompt, View& view) {
  on_device_.assign(view.loads.size(), 0);
  std::int32_t furthest = told(Tier::kGpu).follow(prompt, on_device_, 0);
  if (routed_) {
    routed_->expire(view.now);
    other_.assign(view.loads.size(), 0);
    furthest = std::max(furthest, routed_->blocks().follow(prompt, other_, 0));
    std::ranges::transform(on_device_, other_, on_device_.begin(), std::ranges::max);
  }
  const auto go_on = [&](Tier tier, std::span<const std::int32_t> above,
                         std::vector<std::int32_t>& reach) -> std::span<const std::int32_t> {
    if (told(tier).empty()) return above;
    reach.assign(above.begin(), above.end());
    furthest = told(tier).follow(prompt, reach, furthest);
    return reach;
  };
  view.on_device = on_device_;
  view.on_host = go_on(Tier::kHost, view.on_device, on_host_);
  view.on_disk = go_on(Tier::kStorage, view.on_host, on_disk_);
  view.host_weight = host_weight_;
  view.disk_weight = disk_weight_;
}

void CacheIndex::place(const Call& call, Parts prompt, const View& view, Decision& decision) {
  if (!is_kept_) return;
  const TargetId target = decision.target;
  double best = std::ranges::max(view.on_device);
  if (view.on_disk.data() != view.on_device.data())
    for (TargetId other = 0; other < view.loads.size(); ++other)
      best = std::max(best, view.weighted_blocks(other));
  decision.best_blocks = static_cast<std::int32_t>(std::lround(best));
  decision.selected_blocks = static_cast<std::int32_t>(std::lround(view.weighted_blocks(target)));
  if (fleet_.pulls_from_peers) decision.kv_source = best_source(prompt, view, target);
  if (sessions_ && call.session != 0) {
    const SessionIndex::Holdings held =
        sessions_->visit(call.session, target, told(Tier::kGpu), view.now);
    decision.session_blocks = held.blocks;
    decision.session_targets = held.targets;
    sessions_->advance(call.session, target, {call.prompt.edge, 0, view.on_device[target]});
  }
  if (routed_) routed_->add(target, prompt, view.loads[target].info.blocks, view.now);
}

// The peer whose host memory goes furthest from where the target's own tiers end.
TargetId CacheIndex::best_source(Parts prompt, const View& view, TargetId target) {
  const std::int32_t own = view.on_disk[target];
  other_.assign(view.loads.size(), own);
  told(Tier::kHost).follow(prompt, other_, own);
  other_[target] = own;
  const auto best = std::ranges::max_element(other_);
  return *best > own ? static_cast<TargetId>(best - other_.begin()) : kNoTarget;
}

}  // namespace servecast::routing
