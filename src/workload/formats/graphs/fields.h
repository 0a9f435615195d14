#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/json_rows.h"
#include "io/rows.h"
#include "workload/agents/graph_builder.h"

namespace servecast::workload {

/// A JSON object whose keys a format fixes. Null counts as absent. What is missing or of the wrong
/// kind throws an `io::BadRow` that names the key.
class Fields {
 public:
  /// `what` is what messages call it, such as `the request`.
  Fields(const io::Row& row, std::string_view what) : row_(&row), what_(what) {}
  /// The object in `cell`, valid until `storage` is used again.
  Fields(const io::Cell& cell, std::string_view what, io::NestedRow& storage);

  bool has(std::string_view key) const { return row_->find(key) != nullptr; }
  const io::Cell& cell(std::string_view key) const;
  Fields object(std::string_view key, io::NestedRow& storage) const {
    return {cell(key), key, storage};
  }

  /// Trimmed, and not blank.
  std::string name(std::string_view key) const;
  /// Empty if it is absent or blank.
  std::string optional_name(std::string_view key) const;
  /// The position of the value among `names`.
  std::size_t choice(std::string_view key, std::initializer_list<std::string_view> names) const;
  Tokens length(std::string_view key, Tokens least) const;
  /// A number that is not negative.
  double time(std::string_view key) const;
  std::optional<double> optional_time(std::string_view key) const;
  /// Empty if it is absent.
  std::span<const io::Cell> list(std::string_view key) const;
  /// Sets `into` to the ids of a list.
  void ids(std::string_view key, std::vector<std::uint64_t>& into) const;
  /// Without the request id.
  Tags tags() const;
  /// Its `request_id`, `trigger` and `relation`.
  GraphRow::Dependency dependency() const;

 private:
  const io::Row* row_;
  std::string_view what_;
};

}  // namespace servecast::workload
