#pragma once

#include <memory>
#include <string>

#include "config/traffic.h"
#include "workload/agents/agent_traffic.h"

namespace servecast::study {

/// How `traffic` replays `graph`; a concurrency is a number of lanes. Throws a usage error if a
/// snapshot names a play or a time that the trace does not have.
workload::AgentTraffic make_agent_traffic(const config::Traffic& traffic,
                                          std::shared_ptr<const workload::AgentGraph> graph);

/// For a trace that turned out not to be of agents: throws a usage error if a key needs one.
void refuse_agent_keys(const config::Traffic& traffic);

/// Such as `32 plays, replayed 16 at a time, from warm snapshots`.
std::string describe_agent_load(const config::Traffic& traffic, const workload::AgentGraph& graph);

}  // namespace servecast::study
