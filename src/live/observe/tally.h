#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "live/events/batch.h"

namespace servecast::live::observe {

struct Blocks {
  std::int64_t stored = 0;
  std::int64_t evicted = 0;
  std::int64_t held = 0;  ///< now, as far as events have shown
};

/// Counts the blocks of KV events by tier and by session. A removal names no session, so it counts
/// for the one that stored the block.
class Tally {
 public:
  /// Beyond that, the sessions that hold nothing are merged into `other_sessions`.
  static constexpr std::size_t kMostSessions = 10'000;
  /// Beyond that, stores are counted and not remembered.
  static constexpr std::int64_t kMostHeldBlocks = 20'000'000;

  void add(std::size_t publisher, const events::Batch& batch);
  /// Nothing is known any more of what it holds.
  void forget(std::size_t publisher);

  Blocks total() const;

  std::array<Blocks, 3> tiers{};  ///< by `kv::Tier`
  std::unordered_map<std::string, Blocks> sessions;
  Blocks other_sessions;
  std::int64_t clears = 0;
  std::int64_t unknown_events = 0;

 private:
  /// The session of each block, or null.
  using Cache = std::unordered_map<std::uint64_t, Blocks*>;
  /// The publisher, tier and group.
  using Place = std::tuple<std::size_t, kv::Tier, std::int32_t>;

  void store(std::size_t publisher, const events::Event& event);
  void remove(std::size_t publisher, const events::Event& event);
  Blocks* session_named(const std::string& name);

  std::map<Place, Cache> caches_;
  std::size_t sessions_turned_away_ = 0;
};

}  // namespace servecast::live::observe
