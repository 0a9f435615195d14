#include "live/route/answer_reader.h"

#include <algorithm>
#include <cstdint>

#include "io/cell.h"
#include "live/route/json.h"

namespace servecast::live::route {
namespace {

/// Of an event, or of an answer that is no stream. A longer one is relayed unread.
constexpr std::size_t kMaxReadBytes = kMiB;

void read_count(simdjson::simdjson_result<Json> value, std::optional<Tokens>& count) {
  if (std::uint64_t number = 0;
      value.get(number) == simdjson::SUCCESS && number <= kMaxRequestTokens)
    count = static_cast<Tokens>(number);
}

/// A first chunk with only the role, or a last with only the reason, is no token.
bool has_output(simdjson::simdjson_result<Json> choice) {
  simdjson::dom::object delta;
  if (choice["delta"].get(delta) != simdjson::SUCCESS)
    return !text_or_empty(choice["text"]).empty();
  // NOLINTNEXTLINE(modernize-use-ranges): simdjson's iterators are not those of a range
  return std::any_of(delta.begin(), delta.end(), [](const simdjson::dom::key_value_pair& field) {
    return field.key != "role" && (!text_or_empty(Json(field.value)).empty() ||
                                   field.value.at(0).error() == simdjson::SUCCESS);
  });
}

}  // namespace

Tokens AnswerReader::read(std::string_view bytes) {
  const Tokens before = events_;
  for (std::size_t end = 0; is_stream_ && (end = bytes.find('\n')) != std::string_view::npos;) {
    std::string_view line = bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
    if (!kept_.empty()) {
      keep(line);
      line = kept_;
    }
    line_ends_ = line.empty() || line == "\r" ? 2 : 1;
    if (!is_too_long_) read_line(line);
    kept_.clear();
    is_too_long_ = false;
  }
  if (!bytes.empty()) {
    keep(bytes);
    line_ends_ = 0;
  }
  return events_ - before;
}

void AnswerReader::finish() {
  if (!is_stream_ && !is_too_long_) read_object(kept_);
}

void AnswerReader::keep(std::string_view bytes) {
  is_too_long_ |= kept_.size() + bytes.size() > kMaxReadBytes;
  if (!is_too_long_) kept_ += bytes;
}

void AnswerReader::read_line(std::string_view line) {
  constexpr std::string_view kData = "data:";
  if (!line.starts_with(kData)) return;
  const std::string_view data = io::trim(line.substr(kData.size()));
  if (data.starts_with("[DONE]")) {
    has_said_done_ = true;
  } else {
    read_object(data);
  }
}

void AnswerReader::read_object(std::string_view json) {
  simdjson::dom::object object;
  if (parse_json(json).get(object) != simdjson::SUCCESS) return;
  for (const auto [name, value] : object) {
    if (name == "choices") {
      if (is_stream_ && events_ < kMaxRequestTokens && has_output(value.at(0))) ++events_;
    } else if (name == "usage") {
      read_count(value["prompt_tokens"], usage_.prompt);
      read_count(value["completion_tokens"], usage_.completion);
      read_count(value["prompt_tokens_details"]["cached_tokens"], usage_.cached);
    } else if (name == "error") {
      has_error_ |= !value.is_null();
    }
  }
}

}  // namespace servecast::live::route
