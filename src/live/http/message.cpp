#include "live/http/message.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace servecast::live::http {
namespace {

/// vLLM's names, which are those of the exceptions of OpenAI's client.
std::string_view error_type(int status) {
  switch (status) {
    case 401:
      return "AuthenticationError";
    case 404:
      return "NotFoundError";
    case 429:
      return "RateLimitError";
    case 503:
    case 529:
      return "ServiceUnavailableError";
    default:
      return status < 500 ? "BadRequestError" : "InternalServerError";
  }
}

}  // namespace

void Headers::add(std::string_view name, std::string_view value) {
  if (fields_.empty()) {
    fields_.reserve(12);
    text_.reserve(256);
  }
  const auto begin = static_cast<std::uint32_t>(text_.size());
  text_ += name;
  std::transform(text_.begin() + begin, text_.end(), text_.begin() + begin,
                 [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; });
  const auto middle = static_cast<std::uint32_t>(text_.size());
  text_ += value;
  fields_.push_back({begin, middle, static_cast<std::uint32_t>(text_.size())});
}

void Headers::clear() {
  text_.clear();
  fields_.clear();
}

Header Headers::operator[](std::size_t index) const {
  const Field& field = fields_[index];
  return {{text_.data() + field.begin, field.value - field.begin},
          {text_.data() + field.value, field.end - field.value}};
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (std::size_t index = 0; index < size(); ++index)
    if (const Header header = (*this)[index]; header.name == name) return header.value;
  return std::nullopt;
}

std::string Refusal::json() const {
  using Json = nlohmann::ordered_json;
  const Json error = {{"message", what()},
                      {"type", error_type(status_)},
                      {"param", param_.empty() ? Json() : Json(param_)},
                      {"code", status_}};
  return Json{{"error", error}}.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void append_headers(std::span<const Header> headers, std::string& head) {
  for (const auto& [name, value] : headers) {
    ensure(value.find('\n') == std::string_view::npos && value.find('\r') == std::string_view::npos,
           "a header is one line");
    head.append(name).append(": ").append(value).append("\r\n");
  }
}

}  // namespace servecast::live::http
