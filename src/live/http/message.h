#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace servecast::live::http {

struct Header {
  std::string_view name;
  std::string_view value;
};

/// The headers of a message that was received. Names are in lower case.
class Headers {
 public:
  void add(std::string_view name, std::string_view value);
  void clear();

  std::size_t size() const { return fields_.size(); }
  Header operator[](std::size_t index) const;
  /// The first of that name.
  std::optional<std::string_view> find(std::string_view name) const;

 private:
  struct Field {
    std::uint32_t begin;
    std::uint32_t value;
    std::uint32_t end;
  };

  std::string text_;
  std::vector<Field> fields_;
};

/// Of an answer.
struct Head {
  int status = 0;
  Headers headers;
  std::optional<std::uint64_t> length;
};

/// A received body has this much capacity to spare, so simdjson reads it where it is.
inline constexpr std::size_t kBodyPadding = 64;

struct Request {
  std::string method;
  std::string target;  ///< the path and the query, as sent
  Headers headers;
  std::string body;

  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
};

inline constexpr std::string_view kJson = "application/json";
inline constexpr std::string_view kEventStream = "text/event-stream";

/// Thrown by a server's handler, it becomes the answer. The message goes to the client alone.
class Refusal : public std::runtime_error {
 public:
  /// Any `header` is made of literals.
  Refusal(int status, const std::string& message, std::string param = "", Header header = {})
      : std::runtime_error(message), status_(status), param_(std::move(param)), header_(header) {}

  int status() const { return status_; }
  const Header& header() const { return header_; }
  /// OpenAI's `{"error": {...}}`, with the status as its `code`.
  std::string json() const;

 private:
  int status_;
  std::string param_;
  Header header_;
};

/// Adds `Name: value` lines to the head of a message. None may hold a line break.
void append_headers(std::span<const Header> headers, std::string& head);

}  // namespace servecast::live::http
