#pragma once

#include <cstdint>
#include <vector>

#include "workload/agents/graph.h"
#include "workload/trace.h"

namespace servecast::study {

/// A recorded request as one call of an agent. Times are the recording's.
struct AgentCall {
  std::uint32_t run = 0;           ///< its play, or else its conversation
  std::uint32_t conversation = 0;  ///< unique in the trace
  std::int32_t depth = 0;          ///< 0 for an agent, 1 for its sub-agent, 2 for any below
  Tokens output_tokens = 0;
  double start_ms = 0;
  double end_ms = 0;  ///< its start, if the trace does not say how long it took

  // Within its conversation.
  std::int32_t index = 1;
  std::int32_t remaining = 0;
  double gap_ms = -1;  ///< from its end to the next start; negative after the last
};

/// By turn. A row without a session goes on with the conversation whose last prompt it extends.
std::vector<AgentCall> calls_of(const workload::Trace& trace);
/// By node.
std::vector<AgentCall> calls_of(const workload::AgentGraph& graph);

}  // namespace servecast::study
