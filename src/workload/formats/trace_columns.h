#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/rows.h"
#include "workload/read_trace.h"

namespace servecast::workload {

/// What a column of a trace means.
enum class Role : std::uint8_t {
  kTimestamp,
  kDelay,
  kInputLength,
  kOutputLength,
  kHashIds,
  kOutputIds,
  kSession,
  kLinks,           ///< to other rows
  kImages,          ///< how many a request has, which is not replayed
  kCachedInput,     ///< tokens that the input length may or may not count
  kUnreadSession,   ///< a name for a session that the format does not have
  kUnreadPriority,  ///< in words
  kTag,             ///< any of `tag_columns()`
  kUnknown,
};

/// What the name of a column says.
struct Meaning {
  Role role = Role::kUnknown;
  int rank = 0;  ///< of several with one role, the lowest is read
  std::optional<TimeUnit> unit{};
  const TagColumn* tag = nullptr;
  bool is_vague = false;  ///< logs use the name for other things too: `time` may be a latency
};

/// Names match in any case, with or without underscores, dashes and spaces.
bool is_trace_column(std::string_view name);
bool has_role(const io::Row& row, Role role);
const io::Field* find_column(const io::Row& row, std::string_view name);
bool has_columns(const io::Row& row, std::initializer_list<std::string_view> names);

/// Works out which fields of a file's rows play which role, whatever their case and spelling.
class TraceColumns {
 public:
  /// With `only_session_id`, as in AISimulate's formats, no other column names a session.
  explicit TraceColumns(bool only_session_id = false) : only_session_id_(only_session_id) {}

  /// Looks at `row`, which `field` and `unit` then speak of.
  void bind(const io::Row& row);

  /// Null if the row lacks it.
  const io::Field* field(Role role) const { return bound(role).field; }
  /// The unit that ends the field's name, as in `delay_ms`.
  std::optional<TimeUnit> unit(Role role) const { return columns_[bound(role).column].unit; }

  struct TagField {
    const io::Field* field;
    const TagColumn* column;
  };
  /// Those that are not null.
  std::span<const TagField> tags() const { return tags_; }

  /// The name of a column so far that has `role`; empty if none has.
  std::string name_of(Role role) const;
  /// Whether the timestamps come from a column that may as well hold durations.
  bool has_vague_times() const;
  /// The name of a column that was not understood and holds dates; empty if none does.
  std::string unknown_dates() const;
  /// Whether some column that was not understood holds numbers.
  bool has_unknown_numbers() const;
  /// All columns so far, for a message.
  std::string list() const;
  /// Adds the columns that were read under another name, unless `mapping` has them.
  void add_renamings(std::vector<TraceNotes::Renaming>& mapping) const;

 private:
  struct Column : Meaning {
    std::string name;
    // By its first value that is not null.
    bool has_value = false;
    bool holds_numbers = false;
    bool holds_moments = false;

    bool is_doubtful() const { return is_vague && !holds_moments; }
  };
  struct Binding {
    const io::Field* field = nullptr;
    std::size_t column = 0;
  };

  std::size_t column_of(const io::Field& field);
  void judge_by_value(Column& column, const io::Cell& value) const;
  void settle_rivals(Binding& holder, Binding rival);
  const Binding& bound(Role role) const { return bound_[static_cast<std::size_t>(role)]; }

  bool only_session_id_;
  std::vector<Column> columns_;
  std::vector<std::size_t>
      column_at_;  // by position in the last row, which the next mostly repeats
  std::array<Binding, static_cast<std::size_t>(Role::kImages)> bound_{};
  std::vector<TagField> tags_;
};

}  // namespace servecast::workload
