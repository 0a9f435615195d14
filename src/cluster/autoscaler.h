#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "cluster/pool.h"
#include "scaling/planner.h"

namespace servecast::cluster {

/// Reads pools for a planner, and adds and removes the workers that it decides on.
class Autoscaler {
 public:
  /// Of two pools, the one that prefills comes first.
  Autoscaler(const scaling::Settings& settings, std::span<Pool* const> pools,
             const Instant& instant, Observer& observer);

  /// It is not told of what comes before.
  void count_from(Time origin) { origin_ = origin; }
  void on_arrival(const workload::Request& request);
  void on_end(const workload::Outcome& outcome);
  void on_passes(const Pool& pool, std::uint32_t worker, std::span<const engine::Pass> passes);

  Time next_tick() const { return origin_ == kNever ? kNever : origin_ + planner_.next_tick(); }
  void tick();
  /// When `advance` is due even if no pass ends.
  Time next_change() const;
  /// Has the workers serve that have started, and removes those that have drained.
  void advance();

 private:
  struct Start {
    Time at{};
    std::uint32_t replica = 0;
  };
  struct Scaled {
    Pool& pool;
    std::deque<Start> starting{};  // in order of time
    std::vector<std::uint32_t> draining{};
    // Since the last tick.
    std::vector<scaling::Step> prefills{};  // by rank
    scaling::Work work{};
    std::int64_t steps_before = 0;
  };

  static scaling::Reading read(Scaled& scaled);
  static void remove_one(Scaled& scaled);

  const Instant& instant_;
  Observer& observer_;
  scaling::Planner planner_;
  std::vector<Scaled> pools_;
  Time origin_{};
  bool has_acted_ = false;  // and `advance` has not followed
};

}  // namespace servecast::cluster
