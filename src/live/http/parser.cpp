#include "live/http/parser.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <utility>

namespace servecast::live::http {

namespace beast = boost::beast;

template <bool IsRequest>
class Parser::Beast final : public beast::http::basic_parser<IsRequest> {
 public:
  explicit Beast(Parser& parser) : parser_(parser) {
    this->header_limit(kMaxHeadBytes);
    this->body_limit(boost::none);
    parser_.start_.head.headers.clear();
  }

 protected:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       Code& /*error*/) override {
    parser_.start_.method = method;
    parser_.start_.target = target;
    parser_.start_.is_http_1_0 = version == 10;
  }
  void on_response_impl(int status, Text /*reason*/, int /*version*/, Code& /*error*/) override {
    parser_.start_.head.status = status;
  }
  void on_field_impl(beast::http::field /*field*/, Text name, Text value,
                     Code& /*error*/) override {
    parser_.start_.head.headers.add(name, value);
  }
  std::size_t on_body_impl(Text body, Code& /*error*/) override {
    parser_.body_ = body;
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, Code& error) override {
    return on_body_impl(body, error);
  }

  void on_trailer_field_impl(beast::http::field /*field*/, Text /*name*/, Text /*value*/,
                             Code& /*error*/) override {}
  void on_header_impl(Code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         Code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*more*/, Code& /*error*/) override {}
  void on_finish_impl(Code& /*error*/) override {}

 private:
  Parser& parser_;
};

struct Parser::Message {
  std::optional<Beast<true>> request;
  std::optional<Beast<false>> response;
};

Parser::Parser(Side side) : side_(side), message_(std::make_unique<Message>()) {}

Parser::~Parser() = default;

void Parser::feed(std::string_view bytes) {
  if (unread_.empty()) {
    unread_ = bytes;
    return;
  }
  kept_.erase(0, kept_.size() - unread_.size());
  kept_ += bytes;
  unread_ = kept_;
}

bool Parser::has_next() const {
  return unread_.find_first_not_of("\r\n") != std::string_view::npos;
}

void Parser::keep_unread() {
  if (unread_.data() == kept_.data()) return;
  kept_ = std::string(unread_);
  unread_ = kept_;
}

Parser::Event Parser::next() {
  const Event event =
      side_ == Side::kRequests ? advance(message_->request) : advance(message_->response);
  if (event == Event::kNeedMore) keep_unread();
  return event;
}

bool Parser::ends_at_close() const {
  return has_told_head_ && message_->response && message_->response->need_eof();
}

template <bool IsRequest>
Parser::Event Parser::advance(std::optional<Beast<IsRequest>>& message) {
  if (!message) {
    // Some clients end a body with a line break that its length does not count.
    unread_.remove_prefix(std::min(unread_.find_first_not_of("\r\n"), unread_.size()));
    if (unread_.empty()) return Event::kNeedMore;
    message.emplace(*this);
  }
  body_ = {};
  while (!message->is_done()) {
    if (unread_.empty()) return Event::kNeedMore;
    beast::error_code error;
    unread_.remove_prefix(
        message->put(boost::asio::const_buffer(unread_.data(), unread_.size()), error));
    if (error == beast::http::error::need_more)  // Beast sets no limit to a chunk's size line
      return unread_.size() > kMaxHeadBytes ? Event::kHeadTooLarge : Event::kNeedMore;
    if (error == beast::http::error::header_limit) return Event::kHeadTooLarge;
    if (error) {
      error_ = error.message();
      return Event::kMalformed;
    }
    if (!body_.empty()) return Event::kBody;
    if (message->is_header_done() && !std::exchange(has_told_head_, true)) {
      start_.keeps_alive = message->keep_alive();
      start_.head.length.reset();
      if (const auto length = message->content_length()) start_.head.length = *length;
      return Event::kHead;
    }
  }
  message.reset();
  has_told_head_ = false;
  return Event::kEnd;
}

std::string_view reason_phrase(int status) {
  return beast::http::obsolete_reason(static_cast<beast::http::status>(status));
}

}  // namespace servecast::live::http
