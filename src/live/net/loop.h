#pragma once

#include <deque>
#include <functional>
#include <initializer_list>
#include <memory>

#include "base/time.h"
#include "live/net/outbox.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace servecast::live {

/// The event loop of a live command. Everything that is made with it runs on its one thread, and
/// must be destroyed before it. What a callback throws leaves `run`.
class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Steady wall time since the loop was made.
  Time now() const;

  /// Until `stop`. It may be run again.
  void run();
  void stop();

  /// Runs `task` once the current callback has returned, before any other event.
  void defer(std::function<void()> task) { deferred_.push_back(std::move(task)); }

  /// For the sockets of this folder.
  boost::asio::io_context& context() { return *context_; }
  Outbox& outbox() { return outbox_; }

 private:
  friend class Timer;

  void run_deferred();

  std::unique_ptr<boost::asio::io_context> context_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::deque<std::function<void()>> deferred_;
  bool is_stopped_ = false;
  Outbox outbox_{*this};
};

// None of these calls back once it is destroyed, which its own callback may do.

class Timer {
 public:
  Timer(Loop& loop, std::function<void()> ring);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  /// Each replaces the earlier setting. `kNever` cancels.
  void at(Time time);
  void after(Duration delay);
  /// First after one `period`.
  void every(Duration period);
  void cancel() { at(kNever); }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls `ready` whenever `descriptor`, which stays the caller's, can be read: so it must read all
/// there is. It suits `ZMQ_FD`, a pipe or a pidfd.
class ReadWatch {
 public:
  ReadWatch(Loop& loop, int descriptor, std::function<void()> ready);
  ReadWatch(const ReadWatch&) = delete;
  ReadWatch& operator=(const ReadWatch&) = delete;
  ~ReadWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// While it lives, these signals call `caught` from the loop.
class SignalWatch {
 public:
  SignalWatch(Loop& loop, std::initializer_list<int> signals, std::function<void(int)> caught);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace servecast::live
