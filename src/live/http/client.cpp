#include "live/http/client.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "live/http/parser.h"
#include "live/net/socket.h"

namespace servecast::live::http {
namespace {

/// Under the 5 s after which vLLM and SGLang close an idle connection.
constexpr Duration kIdleLinkTimeout = std::chrono::seconds(4);
constexpr Duration kConnectTimeout = std::chrono::seconds(5);
/// A server that closes later than this after a request was not closing an idle connection.
constexpr Duration kLongestCrossing = std::chrono::seconds(1);

}  // namespace

/// One connection, and the call that it carries.
class Client::Link final : public Call,
                           public std::enable_shared_from_this<Link>,
                           private Socket::Owner {
 public:
  explicit Link(Client& client) : client_(client), loop_(client.loop_) {
    const Url& url = client.url_;
    socket_ = std::make_unique<Socket>(Socket::connect(loop_, url.host, url.port, url.tls));
    socket_->start(*this);
  }

  void send(std::string_view head, std::string_view body, Duration timeout, Receiver& receiver) {
    receiver_ = &receiver;
    timeout_ = timeout;
    heard_at_ = loop_.now();
    has_heard_ = false;
    socket_->write(head);
    socket_->write(body);
  }

  void cancel() override {
    receiver_ = nullptr;
    socket_.reset();
    std::erase(client_.idle_, this);
    client_.links_.erase(place);
  }

  void pause() override {
    is_paused_ = true;
    socket_->pause();
  }

  void resume() override {
    is_paused_ = false;
    heard_at_ = loop_.now();
    socket_->resume();
  }

  void check_deadline(Time now) {
    if (!socket_ || is_paused_) return;
    const Duration silence = now - heard_at_;
    if (!socket_->has_connected()) {
      if (silence > std::min(timeout_, kConnectTimeout))
        fail(Failure::Kind::kUnreachable, "connecting timed out");
    } else if (silence > (receiver_ ? timeout_ : kIdleLinkTimeout)) {
      fail(Failure::Kind::kTimeout, "timed out");
    }
  }

  std::list<std::shared_ptr<Link>>::iterator place;

 private:
  void on_bytes(std::string_view bytes) override {
    const std::shared_ptr<Link> alive = shared_from_this();
    if (!receiver_) {  // nothing was asked
      cancel();
      return;
    }
    has_heard_ = true;
    heard_at_ = loop_.now();
    parser_.feed(bytes);
    while (receiver_ && take(parser_.next())) {
    }
  }

  /// False if nothing more can be read now.
  bool take(Parser::Event event) {
    const bool is_interim = parser_.start().head.status / 100 == 1;
    switch (event) {
      case Parser::Event::kHead:
        if (!is_interim) receiver_->on_head(parser_.start().head);
        return true;
      case Parser::Event::kBody:
        receiver_->on_body(parser_.body());
        return true;
      case Parser::Event::kEnd:
        if (!is_interim) finish();
        return is_interim;
      case Parser::Event::kNeedMore:
        return false;
      default:
        fail(Failure::Kind::kBroken, "the answer is not HTTP/1.1");
        return false;
    }
  }

  void finish() {
    Receiver* receiver = std::exchange(receiver_, nullptr);
    if (parser_.start().keeps_alive && parser_.unread() == 0 && socket_->backlog() == 0) {
      was_idle_ = true;
      resume();
      client_.idle_.push_back(this);
    } else {
      cancel();
    }
    receiver->on_end();
  }

  void on_sent() override {}

  void on_closed(std::string_view error) override {
    const std::shared_ptr<Link> alive = shared_from_this();
    if (socket_->has_lacked_resources()) {
      fail(Failure::Kind::kShortage, error);
    } else if (!socket_->has_connected()) {
      fail(Failure::Kind::kUnreachable, error.empty() ? "the connection was closed" : error);
    } else if (receiver_ && error.empty() && parser_.ends_at_close()) {
      finish();
    } else {
      const bool is_stale = was_idle_ && !has_heard_ && loop_.now() - heard_at_ < kLongestCrossing;
      fail(is_stale ? Failure::Kind::kStale : Failure::Kind::kBroken,
           error.empty() ? "the connection was closed" : error);
    }
  }

  void fail(Failure::Kind kind, std::string_view reason) {
    Receiver* receiver = receiver_;
    cancel();
    if (receiver) receiver->on_failure({kind, reason});
  }

  Client& client_;  // gone once `socket_` is
  Loop& loop_;
  std::unique_ptr<Socket> socket_;
  Parser parser_{Parser::Side::kResponses};
  Receiver* receiver_ = nullptr;
  Duration timeout_{};
  Time heard_at_{};
  bool has_heard_ = false;
  bool was_idle_ = false;
  bool is_paused_ = false;
};

class Client::Fetch final : private Receiver {
 public:
  Fetch(Client& client, const Outgoing& request, std::function<void(Reply)> done)
      : client_(client),
        bytes_(client.head_of(request).append(request.body)),
        timeout_(request.timeout),
        done_(std::move(done)),
        deadline_(client.loop_, [this] { give_up("timed out"); }) {
    deadline_.after(timeout_);
    send(client.take_link());
  }

  std::list<Fetch>::iterator place;

 private:
  void send(Link& link) {
    call_ = &link;
    link.send(bytes_, "", timeout_, *this);
  }

  void on_head(const Head& head) override { reply_.status = head.status; }

  void on_body(std::string_view bytes) override {
    reply_.body += bytes;
    if (std::ssize(reply_.body) > kMaxReplyBytes)
      give_up(fmt::format("the answer is over {} MiB", kMaxReplyBytes / kMiB));
  }

  void on_end() override { finish(std::move(reply_)); }

  void on_failure(const Failure& failure) override {
    if (failure.kind == Failure::Kind::kStale) {
      send(client_.open_link());
    } else {
      finish({.error = std::string(failure.reason),
              .is_unreachable = failure.kind == Failure::Kind::kUnreachable,
              .is_shortage = failure.kind == Failure::Kind::kShortage});
    }
  }

  void give_up(std::string reason) {
    call_->cancel();
    finish({.error = std::move(reason)});
  }

  void finish(Reply reply) {
    const std::function<void(Reply)> done = std::move(done_);
    client_.fetches_.erase(place);
    done(std::move(reply));
  }

  Client& client_;
  std::string bytes_;
  Duration timeout_;
  std::function<void(Reply)> done_;
  Timer deadline_;
  Call* call_ = nullptr;
  Reply reply_;
};

Client::Client(Loop& loop, Url url)
    : loop_(loop),
      url_(std::move(url)),
      authority_(url_.authority()),
      sweeper_(loop, [this] { sweep(); }) {}

Client::~Client() {
  idle_.clear();
  while (!links_.empty()) std::shared_ptr<Link>(links_.front())->cancel();
}

Call& Client::send(const Outgoing& request, Receiver& receiver) {
  Link& link = request.wants_new_connection ? open_link() : take_link();
  link.send(head_of(request), request.body, request.timeout, receiver);
  return link;
}

void Client::fetch(const Outgoing& request, std::function<void(Reply)> done) {
  fetches_.emplace_front(*this, request, std::move(done));
  fetches_.front().place = fetches_.begin();
}

Client::Link& Client::take_link() {
  if (idle_.empty()) return open_link();
  Link* link = idle_.back();
  idle_.pop_back();
  return *link;
}

Client::Link& Client::open_link() {
  if (links_.empty()) sweeper_.every(std::chrono::milliseconds(250));
  links_.push_front(std::make_shared<Link>(*this));
  links_.front()->place = links_.begin();
  return *links_.front();
}

std::string Client::head_of(const Outgoing& request) const {
  std::string head;
  head.reserve(512);
  head.append(request.method).append(" ").append(url_.path).append(request.target);
  if (head.back() == ' ') head += '/';
  head.append(" HTTP/1.1\r\nhost: ").append(authority_).append("\r\n");
  append_headers(request.headers, head);
  if (request.method != "GET") {
    const auto is_type = [](const Header& header) {
      return header.name.size() == 12 && lower_case(header.name) == "content-type";
    };
    if (std::ranges::none_of(request.headers, is_type))
      head += "content-type: application/json\r\n";
    fmt::format_to(std::back_inserter(head), FMT_COMPILE("content-length: {}\r\n"),
                   request.body.size());
  }
  return head += "\r\n";
}

void Client::sweep() {
  if (links_.empty()) sweeper_.cancel();
  const Time now = loop_.now();
  // A receiver may end other calls, or this client.
  for (const std::shared_ptr<Link>& link : std::vector(links_.begin(), links_.end()))
    link->check_deadline(now);
}

Reply fetch(const Url& url, const Outgoing& request) {
  Loop loop;
  Client client(loop, url);
  Reply result;
  client.fetch(request, [&](Reply reply) {
    result = std::move(reply);
    loop.stop();
  });
  loop.run();
  return result;
}

}  // namespace servecast::live::http
