#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workload/read_trace.h"
#include "workload/trace.h"

namespace servecast::workload {

/// A row's file, as an index of the inputs, and its `io::Row::line` and `number`.
struct RowPlace {
  std::uint32_t input = 0;
  std::uint32_t line = 0;
  std::uint32_t number = 0;
};

/// Stops at a bad row, or counts it if the user asked for that.
class BadRows {
 public:
  BadRows(std::span<const io::Input> inputs, bool skip) : inputs_(inputs), skip_(skip) {}

  void report(RowPlace place, std::string_view cause);
  /// `t.jsonl:7`, or `t.json:31: row 4` where rows are not lines.
  std::string where(RowPlace place) const;
  std::int64_t count() const { return count_; }
  /// The place and cause of the first.
  const std::string& first() const { return first_; }

 private:
  std::span<const io::Input> inputs_;
  bool skip_;
  std::int64_t count_ = 0;
  std::string first_;
};

/// Throws a run error if the row at `place` brings a trace to `count` of `things`, and that is
/// more than its 32-bit indices are meant for.
void check_trace_size(std::size_t count, std::string_view things, const BadRows& rows,
                      RowPlace place);

/// One request as a file gave it.
struct TraceRow {
  long double timestamp_ms = 0;  ///< wide enough for nanoseconds since 1970
  Trace::Turn turn{};
  RowPlace place{};
  TagTable::Index tags = TagTable::kNone;  ///< set by `TraceBuilder::tag`
  bool has_timestamp = false;
  bool has_delay = false;
  /// As a later turn, it is sent at its timestamp, and not a gap after the previous one ends.
  bool keeps_time = false;
  /// Its timestamp, and not its place in the file, says which turn it is.
  bool may_be_unsorted = false;
};

/// Gathers rows from any number of files into sessions.
class TraceBuilder {
 public:
  TraceBuilder(const TraceOptions& options, BadRows& bad_rows);
  ~TraceBuilder();

  /// Makes room for a file of this size.
  void expect(std::int64_t size_bytes);
  /// Says how many tokens a block id stands for, before a row that has any. Throws a run error if
  /// an earlier file had another size.
  void set_block_size(Tokens block_size);
  /// For a format without timestamps, whatever the load.
  void expect_no_start_times() { start_times_ = StartTimes::kUnused; }
  void tag(TraceRow& row, Tags tags);
  /// Where a row's ids are appended before it is added.
  PackedIds& ids() { return trace_.ids; }
  /// `session_id` is empty for an anonymous row.
  void add(const TraceRow& row, const std::string& session_id);
  /// A warning if rows share a `request_id`; else empty.
  std::string describe_repeated_ids() const;

  struct Result {
    Trace trace;
    double first_ms = 0;  ///< the earliest timestamp
    double span_ms = 0;
  };
  /// Call it once. Rows that make no sense in their session are reported as bad.
  Result finish();

 private:
  struct Names;
  struct Conversation;
  struct Row;
  static constexpr long double kForever = std::numeric_limits<long double>::max();
  struct Period {
    long double first_ms = kForever;
    long double last_ms = -kForever;

    void include(long double ms) {
      first_ms = std::min(first_ms, ms);
      last_ms = std::max(last_ms, ms);
    }
  };

  bool has_unsorted_turns() const;
  void sort_by_time();
  void join_session(Row& row, Trace::Turn& turn, Conversation& conversation);
  void check_opening(const Row& row, const Trace::Turn& turn) const;
  void lay_out_turns();
  void keep_labels_apart();

  BadRows& bad_rows_;
  StartTimes start_times_;
  Trace trace_;
  std::vector<Row> rows_;  // these go with the trace's turns, until those are laid out
  std::unique_ptr<Names> names_;
  Period times_;   // of all turns
  Period starts_;  // of opening turns
  bool is_merged_ = false;
  bool has_tags_ = false;
  bool keeps_times_ = false;
};

}  // namespace servecast::workload
