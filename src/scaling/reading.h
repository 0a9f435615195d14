#pragma once

#include <cstdint>
#include <vector>

#include "engine/settings.h"

/// All that a planner knows of a pool.
namespace servecast::scaling {

/// What its workers are like. The limits are one rank's.
struct PoolLimits {
  engine::Role role = engine::Role::kAggregated;
  int ranks_per_worker = 1;
  double kv_tokens = 1;
  double context_length = 1;
  double max_batched_tokens = 1;
  double max_sequences = 1;
};

/// The forward-pass metrics of one step of one rank. An idle rank has zeros.
struct Step {
  double wall_ms = 0;
  double prefill_tokens = 0;
  double decode_requests = 0;
  double decode_kv_tokens = 0;
  double queued_prefill_tokens = 0;
  double queued_decode_kv_tokens = 0;
};

/// Sums over the steps of all its ranks.
struct Work {
  double steps = 0;
  double prefill_tokens = 0;
  double reused_tokens = 0;
  /// With speculation: one for each request that a step decodes, and the drafts accepted.
  double decodes = 0;
  double accepted_drafts = 0;
};

/// A pool at a tick.
struct Reading {
  int active = 0;
  int starting = 0;
  int draining = 0;
  int down = 0;
  std::vector<Step> latest{};  ///< of each rank of the active workers
  // Since the last tick.
  std::vector<Step> prefills{};  ///< the last step of each rank that computed a prompt
  Work work{};

  /// Those that it has been told to have.
  int workers() const { return active + starting + down; }
};

}  // namespace servecast::scaling
