#pragma once

#include <cstddef>
#include <functional>

#include "base/progress.h"
#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "cluster/share.h"
#include "kv/tiers/totals.h"
#include "workload/workload.h"

namespace servecast::cluster {

/// Whether there are several workers, which have nothing to do with one another, and clients who
/// take their time to react to an answer.
bool can_replay_apart(const Deployment& deployment, const workload::Workload& workload);

struct ApartOptions {
  Time cap = kNever;
  std::size_t threads = 1;
  /// Who watches a worker, as the only one of its cluster. The workers of a lane, of which there
  /// are `threads` at most, never run at once.
  std::function<Observer&(Share worker, std::size_t lane)> observer_of;
  /// Is told how many requests there are so far, before any observer sees them.
  std::function<void(std::size_t requests)> on_requests;
  Progress progress = ignore_progress;
};

struct ApartEnd {
  bool capped = false;
  kv::TierTotals tiers;
};

/// `replay`, with the same results, for what `can_replay_apart`.
///
/// Each worker is a cluster of its own. All arrivals within the clients' reaction time are known
/// beforehand, so a worker runs through such a window in one go, while its data are in the
/// processor's cache, and others do so on other threads.
ApartEnd replay_apart(const Deployment& deployment, workload::PrefixTree& tree,
                      workload::Workload& workload, const ApartOptions& options);

}  // namespace servecast::cluster
