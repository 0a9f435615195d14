#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cluster/observer.h"
#include "engine/gauges.h"
#include "kv/tiers/totals.h"

namespace servecast::cluster {

struct RankSurvey {
  Rank rank;
  WorkerState state = WorkerState::kActive;
  engine::Gauges gauges{};
  /// The oldest pass in flight, if any; in a stretch, the first of it.
  const engine::Pass* pass = nullptr;
  /// The passes of its stretch that have ended, which observers have yet to be told of.
  Stretch made{};
  /// The same as `Observer::on_stretch` would tell them. Either may be empty.
  std::array<Stretch, 2> received{};

  /// The requests in each of those passes.
  std::int64_t steady() const { return pass ? pass->steady : 0; }
};

struct PoolSurvey {
  std::vector<RankSurvey> ranks;    ///< by `Rank::index`, also those that are gone
  std::int64_t router_pending = 0;  ///< requests that await placement
};

struct HostSurvey {
  std::optional<Rank> owner;  ///< none for the pool that all ranks share
  kv::Occupancy occupancy;
  double block_bytes = 0;  ///< on one GPU
};

/// A cluster's state at one time.
struct Survey {
  PoolSurvey prefill;  ///< empty without such a pool
  PoolSurvey serving;
  std::vector<HostSurvey> hosts;
};

}  // namespace servecast::cluster
