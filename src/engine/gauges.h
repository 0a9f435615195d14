#pragma once

#include <cstdint>
#include <optional>

namespace servecast::engine {

/// Searches of the GPU's prefix cache for a request that waits to be admitted.
struct Lookups {
  std::int64_t queries = 0;
  std::int64_t queried_tokens = 0;
  std::int64_t matched_tokens = 0;

  void add(const Lookups& other, std::int64_t times = 1) {
    queries += times * other.queries;
    queried_tokens += times * other.queried_tokens;
    matched_tokens += times * other.matched_tokens;
  }
};

/// What a rank has, counting the passes that it has planned.
struct Gauges {
  std::int64_t running = 0;
  /// For a slot, for room, or for KV from a tier or a prefill rank.
  std::int64_t waiting = 0;
  std::int64_t held_blocks = 0;  ///< by requests
  std::int64_t idle_blocks = 0;  ///< cached, and held by none
  std::int64_t total_blocks = 0;
  /// Since it started, if it counts them.
  std::optional<Lookups> lookups{};
};

}  // namespace servecast::engine
