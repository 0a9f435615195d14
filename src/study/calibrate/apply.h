#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "config/scenario.h"
#include "report/prediction.h"
#include "study/calibrate/calibration.h"
#include "study/plan.h"

namespace servecast::study {

/// Nothing unless the load is a closed loop.
std::optional<double> clients_per_worker(const Plan& plan);

/// Corrects the front end, the token budget, and the timers of the pools whose times are estimated.
void correct(const config::Engine& engine, const timing::Corrections& corrections, Plan& plan);

/// `plan` has not been corrected.
CalibratedDeployment identify(const Plan& plan);

/// Of the requests from `first` up to `last`.
Exposure exposure_of(const report::Prediction& prediction, std::size_t first, std::size_t last);

/// What the measurements covered, such as `prompts of 1,024 to 8,192 tokens, ...`.
std::string describe_range(const Calibration& calibration);

/// Applies `engine.calibration`, if it is set, and says so in the plan's setup.
void apply_calibration(const config::Scenario& scenario, Plan& plan);

/// Narrows the intervals if the run was like those measured; otherwise says how it was not.
void judge_range(const Calibration& calibration, report::Prediction& prediction);

}  // namespace servecast::study
