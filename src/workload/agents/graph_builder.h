#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workload/agents/graph.h"
#include "workload/trace_builder.h"

namespace servecast::workload {

/// One request of an agent trace, as a file gave it.
struct GraphRow {
  struct Dependency {
    std::string request_id;
    double delay_ms = 0;
    Trigger trigger = Trigger::kCompletion;
    Relation relation = Relation::kSequence;
  };

  std::string request_id;
  std::string play_id{};     ///< empty in all rows or in none
  std::string session_id{};  ///< empty for an anonymous row
  Tokens input_tokens = 0;
  Tokens output_tokens = 0;
  double not_before_ms = 0;
  std::vector<Dependency> dependencies{};
  std::optional<double> recorded_start_ms{};  ///< unset, `not_before_ms`
  double recorded_api_ms = 0;
  std::optional<std::uint64_t> play_ordinal{};  ///< unset, plays are ordered by id
  std::string model{};
  Tags tags{};  ///< but for its `request_id`
  RowPlace place{};
};

/// The tokens of a `GraphRow`.
struct GraphTokens {
  std::span<const std::uint64_t> block_ids{};  ///< after the shared ones
  std::span<const std::uint64_t> output_ids{};
  /// The row that the prompt starts like, as `add` numbered it, and for how many blocks.
  std::uint32_t base = AgentGraph::kNone;
  std::int32_t shared_blocks = 0;
};

/// Checks rows and links them into plays. A row that waits for a bad row is bad too.
class GraphBuilder {
 public:
  explicit GraphBuilder(BadRows& bad_rows, std::span<const DeclaredClass> classes = {});
  ~GraphBuilder();

  /// Numbers rows from 0. Throws `io::BadRow` if the request id is taken or the tags are bad.
  std::uint32_t add(GraphRow row, const GraphTokens& tokens);

  /// Call it once. Rows without a play id form a play with those that they are connected to,
  /// named `play_prefix` and the id of its root. Without a good row there are no nodes.
  AgentGraph finish(AgentGraph::Origin origin, const std::string& play_prefix = "");

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace servecast::workload
