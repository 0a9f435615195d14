#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "workload/tags.h"

namespace servecast::workload {

/// What an edge waits for: the other request's arrival, or its last token at the client.
enum class Trigger : std::uint8_t { kDispatch, kCompletion };
/// Why it waits. Only `kSpawn` may wait for a dispatch.
enum class Relation : std::uint8_t { kSequence, kSpawn, kJoin, kReplayBarrier };

/// Recorded agent runs, as plain data that any number of runs and threads may share. A *play* is
/// the dependency graph of one run: it has no cycle, and no edge leaves it. Times are as recorded:
/// neither shifted to 0 nor sped up. Made by `GraphBuilder`.
struct AgentGraph {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  /// Consecutive items of one of the vectors below.
  struct Range {
    std::uint32_t first = 0;
    std::uint32_t count = 0;

    std::uint32_t end() const { return first + count; }
  };

  struct Edge {
    double delay_ms = 0;     ///< from the trigger
    std::uint32_t node = 0;  ///< the other end
    Trigger trigger = Trigger::kCompletion;
    Relation relation = Relation::kSequence;
  };

  /// One request. Its prompt is the first `shared_blocks` blocks of `base`'s, then `new_ids`, cut
  /// to `input_tokens`. Tokens past `block_count` blocks match no other request's.
  struct Node {
    double not_before_ms = 0;      ///< its floor
    double recorded_start_ms = 0;  ///< where a snapshot's cut finds it
    double recorded_api_ms = 0;    ///< how long it took then; 0 if unknown
    std::uint64_t first_id = 0;    ///< in `ids`: its new block ids, then its output's token ids
    Tokens input_tokens = 0;
    Tokens output_tokens = 0;
    std::int32_t block_count = 0;    ///< at most ceil(input_tokens / block_size)
    std::int32_t shared_blocks = 0;  ///< whole blocks of both prompts; 0 without a base
    /// An earlier node of the play, which need not run earlier. The last shared block is among
    /// its `new_ids`. Prompts may have more in common than this says.
    std::uint32_t base = kNone;
    std::uint32_t play = 0;
    std::uint32_t conversation = 0;
    std::uint32_t rank = 0;  ///< its place among all nodes by request id, as a string
    TagTable::Index tags = TagTable::kNone;
    Range dependencies{};  ///< in `edges`: what it waits for
    Range dependents{};    ///< in `edges`: what waits for it
    bool has_output_ids = false;
  };

  /// The requests of one play that have one session id.
  struct Conversation {
    std::string name;
    /// Equal for conversations that are one session to a router; `kNone` if the rows named no
    /// session, so that `name` is only a label.
    std::uint32_t session = kNone;
    /// Its lineage, from spawn edges. Both are `kNone` if it or an ancestor has several parents
    /// or spawns itself; a conversation that nobody spawned is its own root.
    std::uint32_t parent = kNone;
    std::uint32_t root = kNone;
  };

  struct Play {
    std::string id;
    Range nodes{};
    Range conversations{};
    std::uint32_t root = 0;  ///< the earliest node without dependencies (ties: by request id)
  };

  /// What holds for the whole trace.
  struct Origin {
    Tokens block_size = 0;
    bool ids_are_per_play = false;  ///< equal block ids of two plays are different tokens
    std::string input_format{};     ///< `agentic_mooncake`, `weka` or `dynamo`
    std::string source_format{};    ///< what a converted file says that it came from
    std::string source_digest{};    ///< as the file states it; else `digest`
    /// For `weka`: `relative`, `absolute` or `not_applicable`. Otherwise empty.
    std::string nested_timestamp_basis{};
  };

  Origin origin;
  std::vector<Play> plays;               ///< in corpus order
  std::vector<Node> nodes;               ///< play by play
  std::vector<std::string> request_ids;  ///< by node
  std::vector<Conversation> conversations;
  std::vector<Edge> edges;
  std::vector<std::uint64_t> ids;
  TagTable tags;                    ///< without request ids
  std::vector<std::string> models;  ///< that the requests name; sorted
  std::uint32_t session_count = 0;
  std::string digest;  ///< of all that a replay depends on, in hexadecimal

  std::span<const Edge> dependencies(const Node& node) const {
    return std::span(edges).subspan(node.dependencies.first, node.dependencies.count);
  }
  std::span<const Edge> dependents(const Node& node) const {
    return std::span(edges).subspan(node.dependents.first, node.dependents.count);
  }
  /// The ids of the blocks from `shared_blocks` to `block_count`.
  std::span<const std::uint64_t> new_ids(const Node& node) const {
    return std::span(ids).subspan(node.first_id, node.block_count - node.shared_blocks);
  }
  std::span<const std::uint64_t> output_ids(const Node& node) const {
    return std::span(ids).subspan(node.first_id + node.block_count - node.shared_blocks,
                                  node.has_output_ids ? node.output_tokens : 0);
  }
  /// Sets `into` to the ids of the prompt's blocks from `first_block` on.
  void block_ids(const Node& node, std::int32_t first_block,
                 std::vector<std::uint64_t>& into) const;

  /// The play with this id. A Weka play is also found by the id that its file gives it, alone or
  /// after any `weka:...:play:`.
  std::optional<std::uint32_t> find_play(std::string_view id) const;
};

}  // namespace servecast::workload
