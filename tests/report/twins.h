#pragma once

#include <cstdint>
#include <functional>

#include "report/random_scenario.h"
#include "report/run_record.h"

namespace servecast::testing {

/// Runs it, and checks that nothing is left over.
report::RunRecord run(const RandomScenario& scenario);

/// Runs it fast, and again stepped over the naive caches. Expects the same record, and returns it.
report::RunRecord expect_equal_twins(RandomScenario scenario);

/// Calls `check` with `count` seeds, until one fails. SERVECAST_SCENARIOS and SERVECAST_FIRST_SEED
/// choose others. Returns how many there were.
std::uint64_t for_each_seed(std::uint64_t count, const std::function<void(std::uint64_t)>& check);

}  // namespace servecast::testing
