#include "live/net/loop.h"

#include <sys/resource.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

namespace servecast::live {

namespace asio = boost::asio;
using boost::system::error_code;

Loop::Loop() : context_(std::make_unique<asio::io_context>(1)) {
  // A stream takes a descriptor or two, and the usual soft limit is 1,024.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

Loop::~Loop() { deferred_.clear(); }

Time Loop::now() const { return Time(std::chrono::steady_clock::now() - start_); }

void Loop::run() {
  const auto work = asio::make_work_guard(*context_);
  context_->restart();
  run_deferred();
  while (!is_stopped_) {
    context_->run_one();
    run_deferred();
  }
  is_stopped_ = false;
}

void Loop::stop() { is_stopped_ = true; }

void Loop::run_deferred() {
  while (!deferred_.empty()) {
    const std::function<void()> task = std::move(deferred_.front());
    deferred_.pop_front();
    task();
  }
}

struct Timer::State : std::enable_shared_from_this<State> {
  State(Loop& its_loop, std::function<void()> call)
      : loop(its_loop), timer(its_loop.context()), ring(std::move(call)) {}

  void set(Time time) {
    if (time == due) return;
    due = time;
    ++setting;
    if (time == kNever) {
      timer.cancel();
      return;
    }
    timer.expires_at(loop.start_ + time.time_since_epoch());
    timer.async_wait([self = shared_from_this(), mine = setting](const error_code&) {
      if (self->setting == mine) self->expire();
    });
  }

  void expire() {
    due = kNever;
    if (period > Duration::zero()) set(loop.now() + period);
    ring();
  }

  Loop& loop;
  asio::steady_timer timer;
  std::function<void()> ring;
  Time due = kNever;
  Duration period{};
  // A wait that has already completed cannot be cancelled, so each checks that it still counts.
  std::uint64_t setting = 0;
};

Timer::Timer(Loop& loop, std::function<void()> ring)
    : state_(std::make_shared<State>(loop, std::move(ring))) {}

Timer::~Timer() { cancel(); }  // NOLINT(bugprone-exception-escape): cancelling cannot fail

void Timer::at(Time time) {
  state_->period = {};
  state_->set(time);
}

void Timer::after(Duration delay) { at(state_->loop.now() + delay); }

void Timer::every(Duration period) {
  after(period);
  state_->period = period;
}

struct ReadWatch::State : std::enable_shared_from_this<State> {
  State(Loop& loop, int number, std::function<void()> call)
      : descriptor(loop.context(), number), ready(std::move(call)) {}

  void wait() {
    descriptor.async_wait(asio::posix::stream_descriptor::wait_read,
                          [self = shared_from_this()](const error_code& error) {
                            if (error || !self->descriptor.is_open()) return;
                            self->ready();
                            if (self->descriptor.is_open()) self->wait();
                          });
  }

  asio::posix::stream_descriptor descriptor;
  std::function<void()> ready;
};

ReadWatch::ReadWatch(Loop& loop, int descriptor, std::function<void()> ready)
    : state_(std::make_shared<State>(loop, descriptor, std::move(ready))) {
  state_->wait();
}

ReadWatch::~ReadWatch() { state_->descriptor.release(); }

struct SignalWatch::State : std::enable_shared_from_this<State> {
  State(Loop& loop, std::function<void(int)> call) : set(loop.context()), caught(std::move(call)) {}

  void wait() {
    set.async_wait([self = shared_from_this()](const error_code& error, int signal) {
      if (error || !self->is_wanted) return;
      self->wait();
      self->caught(signal);
    });
  }

  asio::signal_set set;
  std::function<void(int)> caught;
  bool is_wanted = true;
};

SignalWatch::SignalWatch(Loop& loop, std::initializer_list<int> signals,
                         std::function<void(int)> caught)
    : state_(std::make_shared<State>(loop, std::move(caught))) {
  for (const int signal : signals) state_->set.add(signal);
  state_->wait();
}

SignalWatch::~SignalWatch() {
  state_->is_wanted = false;
  error_code ignored;
  std::ignore = state_->set.clear(ignored);
  std::ignore = state_->set.cancel(ignored);
}

}  // namespace servecast::live
