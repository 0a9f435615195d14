#include "live/http/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"

namespace servecast::live::http {
namespace {

/// Longer than clients and load balancers keep an idle connection, so that they close it first.
constexpr Duration kIdleTimeout = std::chrono::seconds(120);
constexpr Duration kLinger = std::chrono::seconds(2);
constexpr std::size_t kMaxBacklogBytes = 64 << 10;
/// Of requests that were sent before the last was answered.
constexpr std::size_t kMaxUnreadBytes = 64 << 10;
/// All the bodies that a server holds may be as large as this many of the largest.
constexpr std::int64_t kLargestBodiesHeld = 32;

Refusal too_large(std::int64_t limit) {
  return {413, fmt::format("the request's body is over the limit of {} bytes", limit)};
}

Refusal too_many(std::int64_t limit) {
  return {503,
          fmt::format("the server has its limit of {} connections; try again later, or raise "
                      "--max-connections and the limit on open files",
                      limit),
          "",
          {"retry-after", "1"}};
}

}  // namespace

Connection::Connection(Server& server, Socket socket, bool is_over_limit)
    : is_surplus(is_over_limit),
      server_(server),
      socket_(std::move(socket)),
      deadline_(request_deadline()),
      sent_at_(server.loop_.now()) {
  socket_.start(*this);
}

Connection::~Connection() { release_exchange(); }

bool Connection::is_backed_up() const { return socket_.backlog() > kMaxBacklogBytes; }

void Connection::on_bytes(std::string_view bytes) {
  if (phase_ >= Phase::kClosing) return;
  parser_.feed(bytes);
  read_requests();
}

Time Connection::request_deadline() const {
  return server_.loop_.now() + (is_surplus ? kLinger : server_.options_.client_timeout);
}

void Connection::read_requests() {
  while (phase_ == Phase::kReading ||
         (phase_ == Phase::kIdle && parser_.has_next() && !is_backed_up())) {
    if (phase_ == Phase::kIdle) {
      phase_ = Phase::kReading;
      deadline_ = request_deadline();
      exchange_ = std::make_shared<Exchange>();
    }
    switch (parser_.next()) {
      case Parser::Event::kNeedMore:
        socket_.resume();
        return;
      case Parser::Event::kHead:
        begin_request();
        break;
      case Parser::Event::kBody:
        add_body(parser_.body());
        break;
      case Parser::Event::kEnd:
        dispatch();
        break;
      case Parser::Event::kMalformed:
        reject({400, "the request is not HTTP/1.1: " + parser_.error()});
        break;
      case Parser::Event::kHeadTooLarge:
        reject({431, fmt::format("the request's headers are over {} bytes", kMaxHeadBytes)});
        break;
    }
  }
  parser_.keep_unread();
  if (phase_ < Phase::kClosing && parser_.unread() > kMaxUnreadBytes) {
    socket_.pause();
  } else {
    socket_.resume();
  }
}

void Connection::begin_request() {
  Parser::Start& start = parser_.start();
  Request& request = exchange_->request;
  request.method = std::move(start.method);
  request.target = std::move(start.target);
  request.headers = std::move(start.head.headers);
  is_http_1_0_ = start.is_http_1_0;
  keeps_alive_ = start.keeps_alive && !is_http_1_0_ && !is_surplus;
  exchange_->has_body_ = request.method != "HEAD";
  try {
    route_ = &server_.route_of(request);
    if (is_surplus && route_->access != Server::Access::kOpen)
      refusal_ = too_many(server_.most_connections_);
  } catch (const Refusal& refusal) {
    refusal_ = refusal;
  }
  const std::uint64_t length = start.head.length.value_or(0);
  const bool waits =
      !is_http_1_0_ && lower_case(request.headers.find("expect").value_or("")) == "100-continue";
  if (std::cmp_greater(length, server_.options_.max_body_bytes)) {
    reject(refusal_.value_or(too_large(server_.options_.max_body_bytes)));
  } else if (refusal_) {
    if (waits || is_surplus) reject(*refusal_);
  } else {
    request.body.reserve(std::min<std::uint64_t>(length, kMiB) + kBodyPadding);
    if (waits) socket_.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
}

void Connection::add_body(std::string_view bytes) {
  const std::int64_t limit = server_.options_.max_body_bytes;
  if (refusal_) return;
  body_bytes_ += std::ssize(bytes);
  server_.body_bytes_ += std::ssize(bytes);
  if (body_bytes_ > limit) {
    reject(too_large(limit));
  } else if (server_.body_bytes_ > std::max(kGiB, kLargestBodiesHeld * limit)) {
    reject({503, "the server holds too many large requests; try again later"});
  } else {
    exchange_->request.body += bytes;
  }
}

void Connection::open_exchange() {
  phase_ = Phase::kAnswering;
  deadline_ = kNever;
  exchange_->connection_ = this;
}

void Connection::dispatch() {
  const std::shared_ptr<Exchange> exchange = exchange_;
  open_exchange();
  if (const std::optional<Refusal> refusal = std::exchange(refusal_, std::nullopt)) {
    exchange->refuse(*refusal);
    return;
  }
  std::string& body = exchange->request.body;
  if (body.capacity() < body.size() + kBodyPadding) body.reserve(body.size() + kBodyPadding);
  try {
    route_->handler(exchange);
  } catch (const Refusal& refusal) {
    exchange->refuse(refusal);
  } catch (const Error& error) {
    exchange->refuse({400, error.what()});
  } catch (const std::exception& error) {  // such as a lack of memory: the other requests go on
    exchange->refuse({500, fmt::format("the server failed: {}", error.what())});
  }
}

void Connection::reject(const Refusal& refusal) {
  const std::shared_ptr<Exchange> exchange = exchange_;
  keeps_alive_ = false;
  open_exchange();
  exchange->refuse(refusal);
  phase_ = Phase::kLingering;
  deadline_ = server_.loop_.now() + kLinger;
}

void Connection::finish_answer() {
  release_exchange();
  if (keeps_alive_ && server_.listener_) {
    phase_ = Phase::kIdle;
    deadline_ = server_.loop_.now() + kIdleTimeout;
    // So that `on_sent` comes, and reads on.
    if (parser_.unread() > 0) socket_.write("");
  } else {
    phase_ = Phase::kClosing;
    socket_.finish_writing();
  }
}

void Connection::release_exchange() {
  server_.body_bytes_ -= std::exchange(body_bytes_, 0);
  if (!exchange_) return;
  exchange_->connection_ = nullptr;
  // The callbacks may own whoever is calling.
  server_.loop_.defer([exchange = std::move(exchange_)] {
    exchange->on_gone = nullptr;
    exchange->on_drained = nullptr;
  });
}

void Connection::on_sent() {
  if (phase_ == Phase::kClosing || (phase_ == Phase::kIdle && !server_.listener_)) {
    server_.remove(*this);
  } else if (phase_ == Phase::kIdle) {
    read_requests();
  } else if (phase_ == Phase::kAnswering && std::exchange(was_backed_up_, false)) {
    if (exchange_->on_drained) exchange_->on_drained();
  }
}

void Connection::on_closed(std::string_view /*error*/) {
  const std::shared_ptr<Exchange> exchange = exchange_;
  server_.remove(*this);
  if (exchange && exchange->on_gone) exchange->on_gone();
}

void Connection::check_deadlines(Time now) {
  if (socket_.backlog() == 0 || socket_.sent() != sent_) {
    sent_ = socket_.sent();
    sent_at_ = now;
  }
  if (now > deadline_ && phase_ == Phase::kReading && !is_surplus) {
    reject({408, fmt::format("the request did not arrive within {:g} s",
                             to_ms(server_.options_.client_timeout) / 1000)});
  } else if (now > deadline_ || now - sent_at_ > server_.options_.client_timeout) {
    on_closed("");
  }
}

void Connection::drain() {
  if (phase_ == Phase::kIdle && socket_.backlog() == 0) server_.remove(*this);
}

}  // namespace servecast::live::http
