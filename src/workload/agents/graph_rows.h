#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workload/agents/graph_builder.h"

namespace servecast::workload {

/// A row on its way into a graph.
struct LinkedRow {
  GraphRow row;
  std::vector<std::uint32_t> awaited{};  ///< the rows that `row.dependencies` name
  bool is_bad = false;
};

/// Reports and marks the rows that lie on a cycle or wait for a bad row.
void drop_unreachable(std::span<LinkedRow> rows, BadRows& bad_rows);

/// The good rows of one play, in the order in which they were added.
struct PlayRows {
  std::string id;
  std::vector<std::uint32_t> rows{};
  std::uint32_t root = 0;
};

/// In corpus order. See `GraphBuilder::finish` for `play_prefix`.
std::vector<PlayRows> group_into_plays(std::span<const LinkedRow> rows,
                                       const std::string& play_prefix, const BadRows& bad_rows);

}  // namespace servecast::workload
