#pragma once

#include <string>

#include "base/progress.h"
#include "config/scenario.h"
#include "config/value.h"
#include "report/html/document.h"
#include "report/prediction.h"

/// What `report.html` says of each kind of result. Charts come from repeating a run with telemetry.
namespace servecast::study {

class Planner;
struct Comparison;
struct Plan;

/// `planner` made `plan` of `scenario`, and that gave `prediction`.
report::html::Document prediction_page(const config::Scenario& scenario, const Plan& plan,
                                       Planner& planner, const report::Prediction& prediction,
                                       const Progress& progress);

report::html::Document comparison_page(const Comparison& comparison, const Progress& progress);

// Of the JSON results, which also give a short answer.
report::html::Document recommendation_page(const config::Value& results);
report::html::Document capacity_page(const config::Value& results);

/// Of a folder that `predict` wrote. It repeats the run; if that no longer gives the saved figures,
/// it draws what was saved.
report::html::Document saved_run_page(const std::string& folder, const Progress& progress);

/// Of any folder of results. Throws a usage error if it is foreign, damaged or of a newer release.
report::html::Document saved_page(const std::string& folder, const Progress& progress);

}  // namespace servecast::study
