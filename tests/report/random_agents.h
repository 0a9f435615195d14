#pragma once

#include <cstdint>

#include "report/random_scenario.h"

namespace servecast::testing {

/// `draw_scenario` with agents for clients, which may warm up and cancel, and with host stages.
RandomScenario draw_agent_scenario(std::uint64_t seed, Tokens image_tokens = 0);

/// A timed profile is refused if its plays all end as they start, as when the engine drawn rejects
/// each first prompt. Such a scenario runs its snapshots once instead.
void drop_stalled_profile(RandomScenario& scenario, Tokens image_tokens = 0);

}  // namespace servecast::testing
