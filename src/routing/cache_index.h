#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kv/listener.h"
#include "routing/block_sets.h"
#include "routing/policy.h"
#include "routing/routed_prompts.h"
#include "routing/session_index.h"

namespace servecast::routing {

/// A copy of some blocks that a cache has gained or lost. Their edge is alive during the call.
struct CacheEvent {
  kv::BlockRange blocks;
  TargetId target = 0;  ///< `BlockSets::kEveryone` for a tier that all share
  kv::Tier tier = kv::Tier::kGpu;
  bool stored = true;
  std::uint64_t session = 0;  ///< that stored them, if that is known
};

/// What a router believes its targets to cache: from their events, from its own decisions, or both.
class CacheIndex {
 public:
  CacheIndex(const config::Router& keys, const Fleet& fleet, workload::PrefixTree& tree);

  bool hears_events() const { return hears_events_; }
  bool follows_sessions() const { return sessions_.has_value(); }
  void apply(const CacheEvent& event);
  /// The target has lost all that it cached.
  void clear(TargetId target);

  /// Fills in what `view` says of caches, for as many targets as it has loads. That lasts until the
  /// next call.
  void match(Parts prompt, View& view);
  /// The prompt last matched goes to `decision.target`. Adds what was known of it to `decision`.
  void place(const Call& call, Parts prompt, const View& view, Decision& decision);

 private:
  const BlockSets& told(kv::Tier tier) const { return told_.at(static_cast<std::size_t>(tier)); }
  TargetId best_source(Parts prompt, const View& view, TargetId target);

  workload::PrefixTree& tree_;
  const Fleet& fleet_;
  bool is_kept_;
  bool hears_events_;
  double host_weight_;
  double disk_weight_;
  std::array<BlockSets, 3> told_;  // by tier
  std::optional<RoutedPrompts> routed_;
  std::optional<SessionIndex> sessions_;

  // By target.
  std::vector<std::int32_t> on_device_;
  std::vector<std::int32_t> on_host_;
  std::vector<std::int32_t> on_disk_;
  std::vector<std::int32_t> other_;
  std::vector<kv::BlockRange> parts_;
};

}  // namespace servecast::routing
