#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "live/net/loop.h"

namespace servecast::live {

/// A TCP connection, plain or with TLS, without Nagle's delay. It calls back only from the loop,
/// never from within one of its methods, and not after it is destroyed, which a callback may do.
class Socket {
 public:
  class Owner {
   public:
    /// The bytes last for the call.
    virtual void on_bytes(std::string_view bytes) = 0;
    /// The backlog has gone out.
    virtual void on_sent() = 0;
    /// The last call. `error` is empty if the peer closed in good order.
    virtual void on_closed(std::string_view error) = 0;

   protected:
    ~Owner() = default;
  };

  struct State;
  explicit Socket(std::shared_ptr<State> state) : state_(std::move(state)) {}
  /// It can be written to at once; a failure to connect comes as `on_closed`.
  static Socket connect(Loop& loop, const std::string& host, std::uint16_t port, bool tls);
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&&) = delete;
  /// Closes it, and drops the backlog.
  ~Socket();

  void start(Owner& owner);
  bool has_connected() const;
  /// It failed to connect for want of a descriptor, a port or memory here, whatever the peer does.
  bool has_lacked_resources() const;

  /// What is written in a row goes out in one system call, by the end of the loop's callback.
  void write(std::string_view bytes);
  /// Written, and not yet taken by the kernel.
  std::size_t backlog() const;
  /// All that the kernel has taken.
  std::uint64_t sent() const;
  /// Tells the peer that nothing follows the backlog. Reading goes on.
  void finish_writing();

  /// While it is paused the peer's bytes stay in the kernel, which in time holds the peer up.
  void pause();
  void resume();

 private:
  std::shared_ptr<State> state_;
};

class Listener {
 public:
  /// Port 0 picks one. Throws a run error if it cannot listen there.
  Listener(Loop& loop, const std::string& host, std::uint16_t port,
           std::function<void(Socket)> accepted);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  std::uint16_t port() const;

  /// For `accepted` to call. Until `resume`, clients wait in the kernel's queue.
  void pause();
  void resume();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace servecast::live
