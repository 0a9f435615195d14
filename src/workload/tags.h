#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "io/cell.h"
#include "workload/identity.h"
#include "workload/request.h"

namespace servecast::workload {

/// What a row may say of its request, besides its time, prompt and output.
struct Tags {
  std::string request_id{};
  std::string metadata{};  ///< compact JSON
  std::string policy_class{};
  std::optional<std::int32_t> priority{};
  std::uint32_t strict_priority = 0;
  std::int16_t dp_rank = kAnyRank;
  std::int16_t prefill_dp_rank = kAnyRank;
  Duration cache_pin{};
  Hints hints{};
  std::int32_t malformed_hints = 0;  ///< which keep their defaults

  bool operator==(const Tags&) const = default;
};

/// A column that fills `Tags`. A new one is a member above and a row in tags.cpp.
struct TagColumn {
  std::string_view name;
  /// `cell` is not null; a nested object is `io::Verbatim`. Throws `io::BadRow`.
  void (*read)(std::string_view name, const io::Cell& cell, Tags& tags);
};

std::span<const TagColumn> tag_columns();
/// Null if no column has exactly this name.
const TagColumn* find_tag_column(std::string_view name);

/// A class that the configuration declares. Its rows have `priority` unless they give their own.
struct DeclaredClass {
  std::string name;
  std::int32_t priority = 0;
};

/// The tags of a trace's rows. A row without any takes no room.
class TagTable {
 public:
  using Index = std::uint32_t;
  static constexpr Index kNone = 0;

  TagTable() = default;
  explicit TagTable(std::span<const DeclaredClass> classes);

  /// Throws `io::BadRow` if there are too many classes.
  Index add(Tags tags);
  /// These leave their target as it is for `kNone`.
  void apply(Index index, Request& request) const;
  void apply(Index index, Identity& identity) const;

  /// `Request::policy_class` counts these from 1: the declared ones, then those that rows named.
  std::vector<std::string> class_names() const;
  /// `kAnyRank` if no row prefers one.
  int highest_dp_rank() const { return highest_dp_rank_; }
  std::int64_t malformed_hints() const { return malformed_hints_; }

 private:
  struct Entry {
    Tags tags;
    std::uint16_t policy_class = 0;
  };

  std::vector<Entry> entries_;
  std::vector<DeclaredClass> classes_;
  int highest_dp_rank_ = kAnyRank;
  std::int64_t malformed_hints_ = 0;
};

}  // namespace servecast::workload
