#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "io/cell.h"
#include "io/input.h"

namespace servecast::io {

struct Field {
  std::string_view name;
  Cell value;  ///< `Verbatim`, with its source, for a list or an object
  bool is_list = false;
  std::size_t first_item = 0;
  std::size_t item_count = 0;
};

/// One record. Its text is valid until the next is read; its storage is reused.
struct Row {
  std::int64_t line = 0;    ///< where it starts, from 1
  std::int64_t number = 0;  ///< its line where rows are lines, else its position; from 1
  char separator = 0;       ///< of CSV, whose cells are all text or null; 0 for JSON
  std::vector<Field> fields;
  std::vector<Cell> list_items;

  /// The field of exactly this name; null if there is none, or it holds null.
  const Field* find(std::string_view name) const;
  std::span<const Cell> items(const Field& list) const {
    return std::span(list_items).subspan(list.first_item, list.item_count);
  }
};

/// What is wrong with one row, without its place. The rows after it can still be read, so whoever
/// loops over them catches this, and skips the row or throws an `Error`.
class BadRow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Streams the rows of an input.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// False at the end. Throws `BadRow` with the row's place filled in, or a run error if the
  /// input itself is unreadable.
  virtual bool read(Row& row) = 0;
  /// The next row as JSON text that nobody has checked, padded as in `TextStream`; empty at the
  /// end. Of `row` it sets only the place.
  virtual std::string_view read_text(Row& row) = 0;
  /// Makes the next call of either of those give the last row again.
  virtual void unread() = 0;
  /// The input's size as stored; 0 for a pipe.
  virtual std::int64_t size_bytes() const = 0;
};

/// Tells the header of a CSV file from title rows above it.
using IsColumnName = bool (*)(std::string_view name);

/// Reads CSV, JSON Lines, a JSON array of objects, or indented objects one after another. Blank
/// lines and comments, which start with `#`, are passed over. Both arguments must outlive the
/// reader.
std::unique_ptr<RowReader> open_rows(
    const Input& input, const Progress& progress,
    IsColumnName is_column_name = [](std::string_view) { return false; });

}  // namespace servecast::io
