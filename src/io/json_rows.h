#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/rows.h"
#include "io/text_stream.h"

namespace servecast::io {

std::unique_ptr<RowReader> open_json_rows(std::unique_ptr<TextStream> stream);

inline constexpr int kMaxJsonDepth = 1000;
/// Throws a `BadRow` if lists and objects nest deeper than that. A zero byte comes somewhere after
/// `text`, as in a `TextStream` or a string.
void check_depth(std::string_view text);

/// Says why the text of a row is not one JSON object, for a `BadRow`.
std::string why_unreadable(std::string_view text);

/// The cell as compact JSON; text that holds an object or a list, as in CSV, counts as that. None
/// if it is malformed.
std::optional<std::string> as_json(const Cell& cell);

/// Opens a cell that holds a JSON object, as a row of its own. Its storage is reused.
class NestedRow {
 public:
  NestedRow();
  ~NestedRow();

  /// False if `cell` is not an object.
  bool parse(const Cell& cell);
  const Row& row() const { return row_; }

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  Row row_;
};

}  // namespace servecast::io
