#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"
#include "workload/packed_ids.h"
#include "workload/tags.h"

namespace servecast::workload {

/// Recorded sessions, as plain data that any number of runs may share.
struct Trace {
  struct Turn {
    double delay_ms = 0;            ///< from the end of the session's previous turn
    PackedIds::Place first_id = 0;  ///< in `ids`: its block ids, then its output's token ids
    Tokens input_tokens = 0;
    Tokens output_tokens = 0;
    std::int32_t priority = 0;
    bool has_block_ids = false;
    bool has_output_ids = false;
  };

  static constexpr std::uint32_t kAnonymous = UINT32_MAX;

  struct Session {
    double start_ms = 0;  ///< the earliest is 0
    std::uint32_t first_turn = 0;
    std::uint32_t turn_count = 0;
    std::uint32_t name = kAnonymous;  ///< its authored id, in `names`
    std::uint32_t row_number = 0;     ///< labels an anonymous session
  };

  std::vector<Session> sessions;  ///< in the order of their first rows
  std::vector<Turn> turns;        ///< session by session
  PackedIds ids;
  std::vector<std::string> names;
  /// By row number, the labels that are not `request_N`, because an authored id is that.
  std::map<std::uint32_t, std::string> other_labels;

  /// These two go with `turns`, or are empty if no turn has such a thing.
  std::vector<TagTable::Index> turn_tags;
  /// Above 0 for a turn that an open loop sends at this time, or as soon after as its session is
  /// free, whatever its delay.
  std::vector<double> turn_times_ms;
  TagTable tags;

  Tokens block_size = 0;
  /// A later turn holds only what it adds to the previous prompt and output.
  bool turns_are_deltas = false;
  /// Every session has a start. Otherwise all starts are 0, and only a closed loop can replay it.
  bool has_timestamps = false;

  /// Its authored id, or a label that is no session's id.
  std::string label(const Session& session) const {
    if (session.name != kAnonymous) return names[session.name];
    const auto other = other_labels.find(session.row_number);
    return other == other_labels.end() ? "request_" + std::to_string(session.row_number)
                                       : other->second;
  }
  /// One for each `block_size` tokens of input; none if the prompt is known only by its length.
  Tokens block_count(const Turn& turn) const {
    return turn.has_block_ids ? ceil_div(turn.input_tokens, block_size) : 0;
  }
  /// These three unpack into `storage`.
  std::span<std::uint64_t> all_ids(const Turn& turn, std::vector<std::uint64_t>& storage) const {
    const Tokens outputs = turn.has_output_ids ? turn.output_tokens : 0;
    return ids.read(turn.first_id, block_count(turn) + outputs, storage);
  }
  std::span<std::uint64_t> block_ids(const Turn& turn, std::vector<std::uint64_t>& storage) const {
    return ids.read(turn.first_id, block_count(turn), storage);
  }
  std::span<std::uint64_t> output_ids(const Turn& turn, std::vector<std::uint64_t>& storage) const {
    return all_ids(turn, storage).subspan(block_count(turn));
  }
};

}  // namespace servecast::workload
