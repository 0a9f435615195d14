#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/json_rows.h"
#include "io/rows.h"
#include "io/written_numbers.h"
#include "workload/formats/format.h"
#include "workload/formats/trace_columns.h"

namespace servecast::workload {

/// What sets apart the formats that have a row for each request and a column for each value.
struct TableStyle {
  /// Of timestamps, unless they count from 1970, which gives their unit away.
  TimeUnit time_unit = TimeUnit::kMilliseconds;
  /// The unit is only the usual one, so the pace that it gives is checked.
  bool doubts_time_unit = false;
  Tokens block_size = 512;
  bool keeps_times = false;      ///< see `TraceRow::keeps_time`
  bool logs_failures = false;    ///< as rows without a prompt, which are left out
  bool reads_links = false;      ///< so there is no need to warn of them
  bool only_session_id = false;  ///< in JSON; see `TraceColumns`
  /// AISimulate's rules hold: `time_unit` does whatever the count, and in JSON a session's turns
  /// are in file order.
  bool is_mooncake = false;
};

/// Reads the rows of one file in such a format.
class TableReader {
 public:
  TableReader(const TableStyle& style, Reading& reading);

  struct Parsed {
    TraceRow row;
    std::string session;
    std::int64_t id_count = 0;  ///< in `hash_ids`, with any to spare
  };
  /// Has appended the row's ids to the builder. None for a row that is left out. Throws
  /// `io::BadRow`.
  std::optional<Parsed> parse(const io::Row& row, RowPlace place);
  /// Notes what is doubtful about the file as a whole, or throws if it cannot be used.
  void finish(const TraceFile& file) const;
  /// They are bound to the last row.
  const TraceColumns& columns() const { return columns_; }

 private:
  const io::Field* given(Role role) const;
  Tokens length(Role role, Tokens least) const;
  void start(const io::Row& first);
  std::optional<TimeUnit> stated_unit(Role role) const;
  double delay_ms(const io::Field& field);
  long double timestamp_ms(const io::Field& field);
  long double count_ms(long double count);
  Tokens input_tokens(std::int64_t id_count) const;
  void read_lengths_and_ids(const io::Row& row, Parsed& parsed);
  void warn_of_vague_times(const TraceFile& file) const;
  void warn_of_unread(const TraceFile& file) const;
  void read_tags(TraceRow& row);
  void count_ids(std::int64_t tokens, std::int64_t id_count);

  TableStyle style_;
  Reading& reading_;
  Tokens block_size_;
  TraceColumns columns_;
  io::WrittenNumbers numbers_{0};  // until a row shows the separator
  std::vector<io::Cell> block_ids_in_text_;
  std::vector<io::Cell> output_ids_in_text_;
  std::vector<std::uint64_t> ids_;
  std::optional<TimeUnit> usual_unit_;  // settled by the first number
  std::string_view time_unit_;          // as the notes say it; empty until there is a timestamp
  bool has_started_ = false;
  bool is_mooncake_json_ = false;
  bool has_packed_dates_ = false;
  long double last_timestamp_ms_ = 0;
  std::int64_t steps_back_ = 0;  // from one timestamp to the next
  std::int64_t steps_on_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t failed_rows_ = 0;
  std::int64_t rows_with_ids_ = 0;
  std::int64_t rows_with_surplus_ids_ = 0;
  std::int64_t least_block_size_ = 1;  // with which every row has enough ids
};

/// Lifts the lengths of a response log's `usage` object into the row, as in OpenAI's API.
class UsageLifter {
 public:
  /// Null if it has no such object. The result is valid until the next call.
  const io::Row* lift(const io::Row& row);

 private:
  io::NestedRow usage_;
  io::Row lifted_;
};

/// The reader of a format that needs nothing but a style.
std::unique_ptr<FormatReader> open_table(const TableStyle& style, Reading& reading);

/// Thrown on meeting a column that shows the format taken from the first row to be wrong.
struct OtherFormat : std::exception {
  explicit OtherFormat(TraceFormat seen) : format(seen) {}

  TraceFormat format;
};

}  // namespace servecast::workload
