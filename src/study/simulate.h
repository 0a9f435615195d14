#pragma once

#include <cstdint>
#include <vector>

#include "base/progress.h"
#include "cluster/observer.h"
#include "report/prediction.h"
#include "study/plan.h"

namespace servecast::study {

struct SimulateOptions {
  Progress progress = ignore_progress;  ///< may throw, to stop the run
  std::vector<cluster::Observer*> observers{};
  std::int64_t most_ends = INT64_MAX;  ///< the run stops once this many requests have ended
  int threads = 1;                     ///< the most that it may use
};

report::Prediction simulate(const Plan& plan, const SimulateOptions& options = {});

}  // namespace servecast::study
