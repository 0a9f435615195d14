#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "io/rows.h"

/// A short cut for JSON as programs write it in traces, which is mostly lists of small whole
/// numbers. It never finds fault: what it declines, valid or not, is simdjson's to read.
namespace servecast::io {

/// Reads an object whose values are unsigned numbers, ASCII text without escapes, and lists of
/// whole numbers. The cells point into `text`.
bool read_plain_object(std::string_view text, Row& row);

/// Sets `numbers` to the items of a list, whose text is from after its `[` to after its `]`.
bool read_plain_list(std::string_view text, std::vector<std::uint64_t>& numbers);

}  // namespace servecast::io
