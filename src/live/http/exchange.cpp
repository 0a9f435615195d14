#include "live/http/exchange.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <iterator>
#include <string>

#include "live/http/connection.h"

namespace servecast::live::http {

void Exchange::respond(int status, std::string_view content_type, std::string_view body) {
  begin(status, std::array{Header{"content-type", content_type}}, body.size());
  write(body);
  end();
}

void Exchange::refuse(const Refusal& refusal) {
  if (has_begun_) {
    write("data: " + refusal.json() + "\n\ndata: [DONE]\n\n");
  } else {
    const std::string body = refusal.json();
    const std::array headers = {Header{"content-type", kJson}, refusal.header()};
    begin(refusal.status(), std::span(headers).first(refusal.header().name.empty() ? 1 : 2),
          body.size());
    write(body);
  }
  end();
}

void Exchange::begin(int status, std::span<const Header> headers,
                     std::optional<std::uint64_t> length) {
  if (!is_open()) return;
  ensure(!has_begun_, "an answer begins once");
  has_begun_ = true;
  is_chunked_ = has_body_ && !length && !connection_->is_http_1_0_;
  std::string head;
  head.reserve(256);
  const auto end = std::back_inserter(head);
  fmt::format_to(end, FMT_COMPILE("HTTP/1.1 {} {}\r\n"), status, reason_phrase(status));
  append_headers(headers, head);
  if (length) fmt::format_to(end, FMT_COMPILE("content-length: {}\r\n"), *length);
  if (is_chunked_) head += "transfer-encoding: chunked\r\n";
  if (!connection_->keeps_alive_ || !connection_->server_.listener_)
    head += "connection: close\r\n";
  head += "\r\n";
  connection_->socket_.write(head);
}

void Exchange::begin_events() {
  begin(200, std::array{Header{"content-type", kEventStream}, Header{"cache-control", "no-cache"}});
}

void Exchange::write(std::string_view bytes) {
  if (!is_open() || !has_body_ || bytes.empty()) return;
  Socket& socket = connection_->socket_;
  if (is_chunked_) {
    std::array<char, 20> size{};
    socket.write({size.data(), fmt::format_to(size.data(), FMT_COMPILE("{:x}\r\n"), bytes.size())});
  }
  socket.write(bytes);
  if (is_chunked_) socket.write("\r\n");
  if (is_backed_up()) connection_->was_backed_up_ = true;
}

void Exchange::end() {
  if (!is_open()) return;
  if (is_chunked_) connection_->socket_.write("0\r\n\r\n");
  connection_->finish_answer();
}

void Exchange::abort() {
  if (!is_open()) return;
  connection_->keeps_alive_ = false;
  connection_->finish_answer();
}

bool Exchange::is_backed_up() const { return is_open() && connection_->is_backed_up(); }

}  // namespace servecast::live::http
