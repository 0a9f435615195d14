#pragma once

#include <string>

#include "fit/estimators.h"
#include "fit/evaluation.h"

namespace servecast::fit {

/// The Markdown tables of docs/accuracy.md. `peer` holds AISimulate's predictions, if any.
std::string accuracy_tables(const Evaluation& evaluation, const Comparisons& peer);

std::string estimator_tables(const EstimatorScores& scores);

}  // namespace servecast::fit
