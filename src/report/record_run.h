#pragma once

#include <cstdint>
#include <vector>

#include "base/progress.h"
#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "report/run_record.h"
#include "timing/pass_timer.h"
#include "workload/workload.h"

namespace servecast::report {

struct RunOptions {
  /// From the end of any warm-up. Events at the cap run; later ones do not.
  Time cap = kNever;
  timing::FrontEnd front_end;
  std::vector<cluster::Observer*> observers{};  ///< besides the recorder
  Progress progress = ignore_progress;
  std::int64_t most_ends = INT64_MAX;  ///< the run stops once this many requests have ended
  int threads = 1;                     ///< the most that it may use; results do not depend on it
};

/// Runs `workload`, whose prompts are in `tree`, on `deployment` in simulated time.
RunRecord record_run(const cluster::Deployment& deployment, workload::PrefixTree& tree,
                     workload::Workload& workload, const RunOptions& options = {});

}  // namespace servecast::report
