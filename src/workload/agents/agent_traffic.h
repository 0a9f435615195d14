#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "workload/agents/graph.h"
#include "workload/prefix_tree.h"
#include "workload/workload.h"

namespace servecast::workload {

/// Where a play is taken up: the requests that started earlier are history.
struct Cut {
  std::uint32_t play = 0;
  double at_ms = 0;  ///< on the recording's clock
};

/// Lanes take fresh copies of plays until a deadline.
struct TimedProfile {
  double duration_seconds = 3600;
  double response_grace_seconds = 30;  ///< then what is still in flight is canceled
  double cancel_drain_seconds = 10;    ///< only reported: a cancellation is acknowledged at once
  double tree_idle_cap_seconds = 300;  ///< the longest that a play waits with nothing in flight
  double global_idle_cap_seconds = 10;
};

/// Lanes start in the middle of plays, and each copy of a play has tokens of its own.
struct Snapshot {
  std::uint64_t seed = 0;
  std::vector<Cut> cuts;            ///< by lane
  std::uint64_t corpus_cursor = 0;  ///< the next play to take, modulo their number
  bool warms_up = false;
  std::optional<TimedProfile> profile{};
};

/// Recorded agent runs, and how to replay them.
struct AgentTraffic {
  std::shared_ptr<const AgentGraph> graph;
  double speedup = 1;
  std::uint32_t lanes = 0;  ///< plays at a time; with 0 they start when they did
  std::optional<Snapshot> snapshot{};

  const TimedProfile* profile() const {
    return snapshot && snapshot->profile ? &*snapshot->profile : nullptr;
  }
};

/// `tree` must outlive it. `Request::turn` is a number that only its `AgentLog` can read.
std::unique_ptr<Workload> make_agent_workload(const AgentTraffic& traffic, PrefixTree& tree);

}  // namespace servecast::workload
