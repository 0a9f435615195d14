#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/progress.h"
#include "config/value.h"
#include "report/prediction.h"
#include "study/plan.h"

namespace servecast::study {

config::Value summary_of(const report::Prediction& prediction);

/// The numbers of a summary that do not depend on the wall clock, as a JSON object.
std::string figures_json(const config::Value& summary);

/// The first of those on which the two disagree, in words.
std::optional<std::string> disagreement(const config::Value& saved, const config::Value& repeated);

/// `Charts::phases_json` of the run of `plan` that gave `prediction`, which it repeats for samples.
std::string chart_run(const Plan& plan, const report::Prediction& prediction,
                      std::size_t most_requests, const Progress& progress);

}  // namespace servecast::study
