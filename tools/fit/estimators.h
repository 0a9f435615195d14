#pragma once

#include <span>

#include "fit/score.h"
#include "perfdata/stores.h"

namespace servecast::fit {

/// Each measurement simulated by each estimator, with nothing fitted to its deployment.
struct EstimatorScores {
  Comparisons fitted;
  Comparisons op_level;  ///< in `HYBRID` mode
  Comparisons blend;
};

EstimatorScores score_estimators(std::span<const Measurement> measurements,
                                 const perfdata::Stores& stores);

}  // namespace servecast::fit
