#pragma once

#include <cstdint>
#include <vector>

#include "workload/agents/agent_traffic.h"

/// Where a run takes up a play. Times are as recorded: no speedup is applied.
namespace servecast::workload {

/// How one node of a play enters a run.
struct Entry {
  double floor_ms = 0;      ///< from the play's start
  std::uint32_t waits = 0;  ///< its edges from nodes that are not history
  bool is_history = false;
};

/// For each node of a play that runs whole, and starts at `origin_ms` of its floors.
std::vector<Entry> enter_whole(const AgentGraph& graph, std::uint32_t play, double origin_ms);
/// For each node of a play that starts at a cut. A node that waits for a live one is live too.
std::vector<Entry> enter_at(const AgentGraph& graph, const Cut& cut);

/// The nodes whose prompts restore the caches at a cut: the last historical one of each
/// conversation that goes on, by the conversations' names.
std::vector<std::uint32_t> primers(const AgentGraph& graph, const Cut& cut);

/// When a play's first and last requests started. A cut lies within these.
struct RecordedStarts {
  double first_ms = 0;
  double last_ms = 0;
};
RecordedStarts recorded_starts(const AgentGraph& graph, std::uint32_t play);

/// Lanes take the plays in order, wrapping, each at a random point of its middle half.
std::vector<Cut> draw_cuts(const AgentGraph& graph, std::uint32_t lanes, std::uint64_t seed);

}  // namespace servecast::workload
