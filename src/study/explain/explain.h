#pragma once

#include <memory>

#include "config/scenario.h"
#include "report/explain/time_log.h"
#include "report/prediction.h"
#include "study/plan.h"
#include "study/runs/planner.h"
#include "study/simulate.h"

namespace servecast::study {

/// Diagnoses the run of `plan` that gave `prediction` and `log`, and simulates remedies on threads.
/// `planner` made `plan` of `scenario`. Null unless some request completed with a token.
std::shared_ptr<const report::Explanation> explain(const config::Scenario& scenario,
                                                   const Plan& plan,
                                                   const report::Prediction& prediction,
                                                   report::TimeLog log, Planner& planner,
                                                   const Progress& progress);

/// As `simulate`, with an explanation that has no remedies.
report::Prediction simulate_and_diagnose(const Plan& plan, SimulateOptions options);

}  // namespace servecast::study
