#pragma once

#include <simdjson.h>

#include <string_view>

#include "base/units.h"

namespace servecast::live::route {

using Json = simdjson::dom::element;

/// Parses into storage that all of the router shares, so the result lasts until the next call.
/// `is_padded` says that `http::kBodyPadding` bytes after the text can be read.
inline simdjson::simdjson_result<Json> parse_json(std::string_view text, bool is_padded = false) {
  static thread_local simdjson::dom::parser parser;
  // One huge request must not keep its memory for good.
  if (parser.capacity() > kMiB && text.size() <= kMiB) parser = simdjson::dom::parser();
  return parser.parse(text.data(), text.size(), !is_padded);
}

/// Empty unless `value` is text.
inline std::string_view text_or_empty(simdjson::simdjson_result<Json> value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

}  // namespace servecast::live::route
