#include <array>

#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr auto kFields = std::to_array<Field>({
    integer("load.agentic_lanes", 1, kMaxRequests, "Agent runs in flight.").not_yet(),
    anything("load.agentic_snapshot", "Starting agent runs midway.").not_yet(),
    boolean("load.agentic_warmup", "Warming the caches first.").by_default("false").not_yet(),
    choice("load.agentic_warmup_policy", "repeated_prefixes live_trajectory_v1 primers_only",
           "How the caches are warmed.")
        .by_default("repeated_prefixes")
        .not_yet(),
    anything("load.agentic_profile", "Recycling agent runs for a set time.").not_yet(),
});

}  // namespace

std::span<const Field> agent_fields() { return kFields; }

void check_agents(const Scenario& /*scenario*/) {}

}  // namespace servecast::config
