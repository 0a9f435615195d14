#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/rows.h"
#include "io/text_stream.h"

namespace servecast::io {

/// Finds where each JSON row of a stream starts and ends, so that only one is in memory at a time.
class JsonSplitter {
 public:
  explicit JsonSplitter(TextStream& stream) : stream_(stream) {}

  /// The next row's text, padded as in `TextStream`; empty at the end. Sets the row's place.
  std::string_view next(Row& row);

 private:
  bool skip_to_row();
  bool first_row_is_indented();
  std::size_t line_length();
  std::size_t value_length();

  TextStream& stream_;
  std::int64_t line_ = 1;
  std::int64_t rows_ = 0;
  bool in_array_ = false;
  bool is_indented_ = false;
};

}  // namespace servecast::io
