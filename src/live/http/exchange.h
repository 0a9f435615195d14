#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "live/http/message.h"

namespace servecast::live::http {

class Connection;

/// A request and its answer. Once that has ended or the client has gone, the methods do nothing and
/// the callbacks are dropped. No method calls back.
class Exchange {
 public:
  Request request;
  /// The client has gone, or has stopped reading, before the end of the answer.
  std::function<void()> on_gone;
  /// It was `is_backed_up`, and the client has caught up.
  std::function<void()> on_drained;

  bool is_open() const { return connection_ != nullptr; }
  bool has_begun() const { return has_begun_; }

  /// A whole answer.
  void respond(int status, std::string_view content_type, std::string_view body);
  /// The error as a whole answer; or, if that has begun, as the last event of a stream and
  /// `[DONE]`.
  void refuse(const Refusal& refusal);

  /// An answer in parts; chunked unless its `length` is known. Parts that are written in a row go
  /// out together.
  void begin(int status, std::span<const Header> headers,
             std::optional<std::uint64_t> length = std::nullopt);
  /// 200, for server-sent events.
  void begin_events();
  void write(std::string_view bytes);
  void end();
  /// Closes the connection after what was written, so the client sees an answer that was cut short.
  void abort();

  /// Over 64 KiB wait for the client: write no more until `on_drained`.
  bool is_backed_up() const;

 private:
  friend class Connection;

  Connection* connection_ = nullptr;
  bool has_body_ = true;  // an answer to HEAD has none
  bool has_begun_ = false;
  bool is_chunked_ = false;
};

}  // namespace servecast::live::http
