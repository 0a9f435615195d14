#pragma once

#include <cstdint>

#include "base/time.h"
#include "engine/settings.h"

namespace servecast::cluster {

enum class WorkerState : std::uint8_t { kStarting, kActive, kDraining, kDown, kGone };

/// Whether a worker in that state has engines and caches.
constexpr bool is_up(WorkerState state) {
  return state == WorkerState::kActive || state == WorkerState::kDraining;
}

/// A worker has a new state or a new speed. Those of the deployment begin active, untold.
struct WorkerChange {
  Time at{};
  engine::Role role = engine::Role::kAggregated;
  std::uint32_t worker = 0;  ///< as the user counts them
  WorkerState before = WorkerState::kGone;
  WorkerState state = WorkerState::kActive;
  double slowdown = 1;

  /// Its passes, requests and caches have just gone.
  bool stops() const { return is_up(before) && !is_up(state); }
  /// To the workers that hold GPUs: 1, 0 or -1.
  int added() const {
    return (before == WorkerState::kGone ? 1 : 0) - (state == WorkerState::kGone ? 1 : 0);
  }
  bool operator==(const WorkerChange&) const = default;
};

}  // namespace servecast::cluster
