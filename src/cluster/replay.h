#pragma once

#include <cstdint>

#include "base/progress.h"
#include "cluster/cluster.h"
#include "workload/workload.h"

namespace servecast::cluster {

/// Drives `cluster` with `workload` in simulated time, jumping from event to event. Events at `cap`
/// run and later ones do not; it counts from the end of any warm-up. True if it cut the run short.
/// It is also cut once `most_ends` requests have ended.
bool replay(Cluster& cluster, workload::Workload& workload, Time cap, const Progress& progress,
            std::int64_t most_ends = INT64_MAX);

}  // namespace servecast::cluster
