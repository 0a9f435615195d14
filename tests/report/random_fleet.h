#pragma once

#include <cstdint>

#include "report/random_scenario.h"

namespace servecast::testing {

/// Adds faults, a planner or both, whose times often coincide with the ends of passes.
RandomScenario with_random_fleet(RandomScenario scenario, std::uint64_t seed);

}  // namespace servecast::testing
