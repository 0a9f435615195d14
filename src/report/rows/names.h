#pragma once

#include <string>
#include <string_view>

#include "report/json_stream.h"
#include "workload/agents/agent_log.h"

/// What every output calls a request and its states.
namespace servecast::report {

std::string_view name_of(workload::Status status);
std::string_view name_of(workload::Phase phase);
/// `id` is the cluster's, which counts a warm-up's requests too.
std::string uuid_of(workload::RequestId id);

/// The `agentic` object of a row.
void write_agent_identity(JsonStream& json, const workload::AgentIdentity& names);

}  // namespace servecast::report
