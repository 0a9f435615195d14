#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "live/http/exchange.h"
#include "live/net/socket.h"

namespace servecast::live::http {

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8000;
  /// If not empty, guarded paths need `Authorization: Bearer` and this.
  std::string api_key{};
  std::int64_t max_body_bytes = 32 * kMiB;
  /// Fewer if the limit on open files leaves no room for so many.
  std::int64_t max_connections = 65'536;
  /// For a request to arrive whole, and for a client to take any of an answer that waits for it.
  Duration client_timeout = std::chrono::seconds(30);
  /// For requests in flight after SIGTERM.
  Duration drain_timeout = std::chrono::seconds(30);
};

/// An HTTP/1.1 server. It answers malformed, oversized and slow requests, unknown paths, a
/// wrong key and too many connections itself, with OpenAI's error object. It logs nothing.
class Server {
 public:
  /// It is called once the request is whole, and may keep the exchange to answer later. A
  /// `Refusal` that it throws is sent; so is an `Error`, as a 400, and any other as a 500.
  using Handler = std::function<void(const std::shared_ptr<Exchange>&)>;
  enum class Access : std::uint8_t { kGuarded, kOpen };

  /// Listens at once; throws a run error if it cannot.
  Server(Loop& loop, ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// An open path also answers HEAD, and clients that are over the limit of connections.
  void get(std::string path, Handler handler, Access access = Access::kGuarded);
  void post(std::string path, Handler handler, Access access = Access::kGuarded);

  /// Such as `http://127.0.0.1:8000`, with the port that it got.
  const std::string& url() const { return url_; }

  /// Runs the loop. SIGTERM or SIGINT closes the port, and it returns when the requests in flight
  /// have been answered, after `drain_timeout`, or at a second signal. `listening` is called first,
  /// once signals are safe: the place to print the URL.
  void run(const std::function<void()>& listening);

 private:
  friend class Connection;
  friend class Exchange;

  struct Route {
    std::string_view method;
    std::string path;
    Handler handler;
    Access access;
  };

  /// From the head alone, so that nobody without the key can make it hold a body.
  const Route& route_of(const Request& request) const;
  void accept(Socket socket);
  void remove(Connection& connection);
  void drain();
  void sweep();

  Loop& loop_;
  const ServerOptions options_;
  /// Connections past the limit that it holds at a time, to tell them so.
  const std::int64_t most_surplus_;
  const std::int64_t most_connections_;
  std::int64_t surplus_ = 0;
  std::vector<Route> routes_;
  std::optional<Listener> listener_;
  std::string url_;
  std::list<Connection> connections_;
  /// Of the bodies of all requests that are arriving or being answered.
  std::int64_t body_bytes_ = 0;
  Timer sweeper_;
};

}  // namespace servecast::live::http
