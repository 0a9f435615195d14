#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/units.h"
#include "config/scenario.h"
#include "engine/settings.h"
#include "kv/tiers/settings.h"
#include "model/load.h"
#include "model/memory.h"
#include "model/setup.h"
#include "report/setup.h"
#include "study/look_up.h"
#include "timing/afd_timer.h"
#include "timing/operators/estimator.h"

namespace servecast::study {

/// Longer than any request.
inline constexpr Tokens kNoContextLimit = 2 * kMaxRequestTokens;

/// The workers of one role, with nothing left open.
struct Pool {
  engine::Role role = engine::Role::kAggregated;
  model::Layout layout;
  /// If attention and FFN are apart; `layout` is then that of the attention GPUs.
  std::optional<timing::AfdSettings> afd{};
  /// A worker's attention-DP ranks if they do not wait for each other; else 1.
  int independent_ranks = 1;
  Tokens context_length = kNoContextLimit;
  Tokens max_batched_tokens = 0;
  int max_sequences = 0;
  Tokens block_size = 0;
  std::int64_t blocks = 0;  ///< that requests can use, on each rank

  engine::StateCache state{};
  std::optional<report::StateCacheSize> state_report{};
  std::optional<kv::OffloadSettings> offload{};

  /// If the model was looked up. Its GPU is blank unless that was too.
  std::optional<model::Setup> setup{};
  std::optional<model::Memory> memory{};  ///< if `blocks` came from it
  timing::OperatorTiming operators{};     ///< without a model, no tables are read
  std::string data_version{};             ///< the release whose tables those are

  std::int64_t pool_tokens() const { return blocks * block_size; }
  int gpus_per_worker() const {
    return afd && setup ? afd->layout.gpus(setup->gpu) : layout.gpus();
  }
  /// `setup`, which must be set, cut down to the ranks that run a pass together.
  model::Setup lock_step_setup() const;
};

/// One pool for each of `Engine::workers`. Chooses what is open, stores it in `scenario` and says
/// so in `remarks`. An open layout is the smallest whose cache holds `longest_request` tokens.
std::vector<Pool> size_pools(config::Scenario& scenario, const Specs& specs,
                             std::int64_t longest_request, model::Remarks& remarks);

}  // namespace servecast::study
