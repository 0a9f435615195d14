#include "workload/formats/graphs/graph_formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::workload {

void EmbeddedBlockSize::require(Tokens size, RowPlace place) {
  if (size == size_) return;
  const BadRows& places = reading_.bad_rows;
  if (size_ != 0)
    fail_run("{}: the block size is {}, but {} at {}; replay them separately", places.where(place),
             size, size_, places.where(first_));
  if (const auto stated = reading_.options.block_size; stated && *stated != size)
    fail_run("{}: the trace's block size is {}, not {}; remove traffic.source.block_size",
             places.where(place), size, *stated);
  size_ = size;
  first_ = place;
}

void note_missing_ids(std::int64_t missing, std::int64_t requests, std::string_view column,
                      Reading& reading) {
  if (missing == 0) return;
  const std::string name =
      printable(reading.inputs.front().name) + (reading.inputs.size() > 1 ? " and more" : "");
  reading.notes.warnings.push_back(
      missing == requests
          ? fmt::format("{}: no {}, so prefix reuse is unknown; prompts are taken to share nothing",
                        name, column)
          : fmt::format("{}: {} of {} requests have no {}, so their prefix reuse is unknown", name,
                        missing, requests, column));
}

std::shared_ptr<const AgentGraph> hand_over(AgentGraph graph, Reading& reading) {
  if (graph.nodes.empty()) return nullptr;
  double first_ms = std::numeric_limits<double>::max();
  double last_ms = 0;
  for (const AgentGraph::Node& node : graph.nodes) {
    // Such a request has no time of its own.
    if (node.dependencies.count > 0 && node.recorded_start_ms == 0) continue;
    first_ms = std::min(first_ms, node.recorded_start_ms);
    last_ms = std::max(last_ms, node.recorded_start_ms);
  }
  TraceNotes& notes = reading.notes;
  notes.requests = std::ssize(graph.nodes);
  notes.span_ms = std::max(last_ms - first_ms, 0.0);
  const bool has_ids = std::ranges::any_of(graph.nodes, &AgentGraph::Node::block_count);
  notes.block_size = has_ids ? graph.origin.block_size : 0;
  notes.classes = graph.tags.class_names();
  notes.highest_dp_rank = graph.tags.highest_dp_rank();
  return std::make_shared<const AgentGraph>(std::move(graph));
}

}  // namespace servecast::workload
