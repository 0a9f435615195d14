#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/scenario.h"
#include "report/setup.h"

namespace servecast::study {

/// Dollars an hour for one GPU of `hardware`; nothing if no prices were given. Throws a usage error
/// if some were, and none is for it.
std::optional<double> price_of(const config::Scenario& scenario, const std::string& hardware);

/// The bounds of an SLA, as limits on the means.
std::vector<Limit> mean_limits(const config::Sla& sla);

/// Gives `setup`, which has its roles and encoders, the limits and prices of `scenario`.
void add_evaluation(const config::Scenario& scenario, report::Setup& setup);

}  // namespace servecast::study
