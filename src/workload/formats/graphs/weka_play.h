#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workload/agents/graph_builder.h"
#include "workload/formats/graphs/id_lists.h"

namespace servecast::workload {

/// One recorded agent run of a Weka trace.
struct WekaPlay {
  /// Recorded times that differ by no more than this are the same.
  static constexpr double kSlackMs = 1e-3;

  struct Request {
    std::string label;           ///< `outer:3`, or `outer:3:inner:0`
    std::uint32_t position = 0;  ///< in the top-level list: its own, or its subagent's
    double start_ms = 0;
    double api_ms = 0;
    Tokens input_tokens = 0;
    Tokens output_tokens = 0;
    IdLists::List ids = IdLists::kEmpty;
    std::string model{};
    Tags tags{};

    double end_ms() const { return start_ms + api_ms; }
    bool has_ended_by(double ms) const { return end_ms() <= ms + kSlackMs; }
  };

  struct Subagent {
    std::string id;
    std::uint32_t position = 0;
    std::uint32_t caller = 0;  ///< the top-level request listed last before it
    double start_ms = 0;
    std::optional<double> duration_ms{};
    bool is_blocking = false;
    std::vector<std::uint32_t> members{};
  };

  std::string id;
  std::uint64_t ordinal = 0;
  RowPlace place;
  Tokens block_size = 0;
  std::vector<Request> requests;  ///< as listed, those of subagents too
  std::vector<std::uint32_t> top_level;
  std::vector<Subagent> subagents;
  std::unique_ptr<IdLists> lists = std::make_unique<IdLists>();
};

/// The requests of one agent, which follow one another.
struct WekaStream {
  std::vector<std::uint32_t> requests{};
  std::uint32_t source = AgentGraph::kNone;  ///< the request that it forked from
};

/// Tells apart the agents that sent `members`, from their prompts and times. The main one is first.
std::vector<WekaStream> find_streams(const WekaPlay& play, std::vector<std::uint32_t> members);

/// Converts a play, all of whose times count from one origin.
void add_play(const WekaPlay& play, GraphBuilder& builder);

}  // namespace servecast::workload
