#pragma once

#include <cstdint>

#include "report/random_scenario.h"

namespace servecast::testing {

/// `draw_scenario` with agents for clients, which may warm up and cancel, and with host stages.
RandomScenario draw_agent_scenario(std::uint64_t seed, Tokens image_tokens = 0);

}  // namespace servecast::testing
