#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "live/http/message.h"
#include "live/http/url.h"
#include "live/net/loop.h"

namespace servecast::live::http {

/// A request to send. It is copied at once.
struct Outgoing {
  std::string_view method = "GET";
  std::string_view target{};  ///< follows the path of the client's URL
  std::span<const Header> headers{};
  std::string_view body{};  ///< JSON, unless `headers` give a `content-type`
  /// The longest silence, kept to a quarter of a second.
  Duration timeout = std::chrono::seconds(30);
  bool wants_new_connection = false;
};

struct Failure {
  enum class Kind : std::uint8_t {
    kUnreachable,  ///< nothing was sent
    kShortage,     ///< likewise, but for want of descriptors, ports or memory on this side
    kStale,        ///< a connection that had been idle closed at once, before any answer
    kBroken,
    kTimeout,
  };
  Kind kind;
  std::string_view reason;
};

/// Takes an answer as it comes. `on_end` or `on_failure` is the last call, and ends the `Call`.
class Receiver {
 public:
  virtual void on_head(const Head& head) = 0;
  virtual void on_body(std::string_view bytes) = 0;
  virtual void on_end() = 0;
  virtual void on_failure(const Failure& failure) = 0;

 protected:
  ~Receiver() = default;
};

/// A request in flight.
class Call {
 public:
  /// Closes the connection, which tells the server to stop. The receiver hears no more.
  virtual void cancel() = 0;
  virtual void pause() = 0;
  virtual void resume() = 0;

 protected:
  ~Call() = default;
};

/// A whole answer, or why there is none.
struct Reply {
  int status = 0;  ///< 0 after a failure
  std::string body{};
  std::string error{};
  bool is_unreachable = false;
  bool is_shortage = false;
};

/// Sends requests to one server, over connections that it keeps alive. It follows no redirect and
/// uses no proxy. It calls back only from the loop, and not once it is destroyed, which a callback
/// may do.
class Client {
 public:
  static constexpr std::int64_t kMaxReplyBytes = 64 * kMiB;

  Client(Loop& loop, Url url);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  const Url& url() const { return url_; }

  Call& send(const Outgoing& request, Receiver& receiver);
  /// For an answer that is wanted whole; here `timeout` is for all of it.
  void fetch(const Outgoing& request, std::function<void(Reply)> done);

 private:
  class Link;
  class Fetch;

  Link& take_link();
  Link& open_link();
  std::string head_of(const Outgoing& request) const;
  void sweep();

  Loop& loop_;
  const Url url_;
  const std::string authority_;
  std::list<std::shared_ptr<Link>> links_;
  std::vector<Link*> idle_;  // the latest last
  std::list<Fetch> fetches_;
  Timer sweeper_;
};

/// Blocks, on a loop of its own.
Reply fetch(const Url& url, const Outgoing& request = {});

}  // namespace servecast::live::http
