#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "workload/agents/graph_builder.h"

namespace servecast::workload {

/// The records of a Dynamo request trace.
struct DynamoCapture {
  struct Request {
    GraphRow row;  ///< its dependencies are the recorded ones, without delays
    std::string parent_session{};
    double start_ms = 0;  ///< since 1970
    double end_ms = 0;
    std::size_t first_id = 0;  ///< in `ids`
    std::size_t id_count = 0;
  };

  /// A tool call that says which request made it, and which used its result.
  struct ToolCall {
    RowPlace place;
    std::string source{};
    std::string consumer{};       ///< may be empty
    std::string child_session{};  ///< may be empty
  };

  std::vector<Request> requests;
  std::vector<ToolCall> tool_calls;
  std::vector<std::uint64_t> ids;
};

/// Gives the requests, which are in order of time, all their dependencies and delays: within a
/// session, and between it and its parent. Those that make no sense are reported and removed.
void link_sessions(DynamoCapture& capture, BadRows& bad_rows);

}  // namespace servecast::workload
