#pragma once

#include <vector>

#include "report/explain/split.h"
#include "report/random_scenario.h"

namespace servecast::testing {

/// The TTFT and then the whole latency of each request that has them. Expects each to be split
/// exactly, into parts that are not negative.
std::vector<report::Split> checked_splits(const RandomScenario& scenario, Tokens image_tokens = 0);

/// Also expects the same splits when the run is stepped. Adds them to `totals`.
void expect_exact_causes(RandomScenario scenario, report::ByCause<Duration>& totals,
                         Tokens image_tokens = 0);

}  // namespace servecast::testing
