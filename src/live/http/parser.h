#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "live/http/message.h"

namespace servecast::live::http {

inline constexpr std::uint32_t kMaxHeadBytes = 32 << 10;

/// Such as `Not Found`.
std::string_view reason_phrase(int status);

/// Reads the HTTP/1.1 messages of one connection as their bytes come, and holds no body.
class Parser {
 public:
  enum class Side : std::uint8_t { kRequests, kResponses };
  enum class Event : std::uint8_t { kNeedMore, kHead, kBody, kEnd, kMalformed, kHeadTooLarge };

  /// The start line and headers of the current message. The owner may move from them.
  struct Start {
    std::string method;
    std::string target;
    Head head;
    bool is_http_1_0 = false;
    bool keeps_alive = false;
  };

  explicit Parser(Side side);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  /// The bytes must last until `next` gives `kNeedMore`, or until `keep_unread`.
  void feed(std::string_view bytes);
  void keep_unread();
  std::size_t unread() const { return unread_.size(); }
  /// After `kEnd`: some of another message has come.
  bool has_next() const;
  /// After `kEnd` it starts on the next message.
  Event next();

  Start& start() { return start_; }
  /// After `kBody`.
  std::string_view body() const { return body_; }
  /// After `kMalformed`.
  const std::string& error() const { return error_; }
  /// The body has no length: it ends when the connection closes.
  bool ends_at_close() const;

 private:
  template <bool IsRequest>
  class Beast;
  struct Message;

  template <bool IsRequest>
  Event advance(std::optional<Beast<IsRequest>>& message);

  Side side_;
  std::unique_ptr<Message> message_;
  bool has_told_head_ = false;
  Start start_;
  std::string_view body_;
  std::string error_;
  std::string_view unread_;  // the end of `kept_`, or of the bytes last fed
  std::string kept_;
};

}  // namespace servecast::live::http
