#pragma once

#include <optional>
#include <string>

#include "base/progress.h"
#include "config/scenario.h"
#include "report/prediction.h"
#include "study/captures.h"
#include "study/runs/planner.h"

namespace servecast::study {

struct PredictOptions {
  Progress progress = ignore_progress;
  /// JSON Lines read in place of the trace's files. Messages call them by the first path.
  std::optional<std::string> trace_rows{};
  Captures captures{};
  bool explain = false;  ///< also find why the slowest requests are slow, and try remedies
  bool online = false;   ///< pace the run by the wall clock
  report::Sink html{};   ///< `report.html`
};

/// Runs `scenario`, and stores in it what was chosen or looked up, so that its resolved YAML
/// repeats the run.
report::Prediction predict(config::Scenario& scenario, PredictOptions options = {});
/// Its second half, for a caller that keeps the plan. `planner` made `plan` of `scenario`.
report::Prediction predict(const config::Scenario& scenario, const Plan& plan, Planner& planner,
                           const PredictOptions& options);

}  // namespace servecast::study
