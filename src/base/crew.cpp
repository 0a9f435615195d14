#include "base/crew.h"

#include <chrono>
#include <system_error>
#include <utility>

namespace servecast {
namespace {

/// Returns the value once it is no longer `old`. Waking a core that has gone to sleep takes as long
/// as a short round, so it first stays awake for a while.
std::uint32_t await_change(const std::atomic<std::uint32_t>& value, std::uint32_t old) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point bedtime = Clock::now() + std::chrono::microseconds(300);
  while (value == old && Clock::now() < bedtime) std::this_thread::yield();
  value.wait(old);
  return value;
}

}  // namespace

Crew::Crew(std::size_t tasks, std::function<void(std::size_t)> task)
    : task_(std::move(task)), slots_(tasks) {}

Crew::~Crew() {
  is_dismissed_ = true;
  ++round_;
  round_.notify_all();
}

void Crew::run() {
  unfinished_ = slots_.size();
  const std::uint32_t round = ++round_;
  round_.notify_all();
  if (round == 1) start_threads();
  for (std::size_t index = 0; index < slots_.size(); ++index) try_task(index, round);
  for (std::uint32_t left = unfinished_; left > 0;) left = await_change(unfinished_, left);
  for (const Slot& slot : slots_)
    if (slot.failure) std::rethrow_exception(slot.failure);
}

void Crew::run_alone() const {
  for (std::size_t index = 0; index < slots_.size(); ++index) task_(index);
}

void Crew::start_threads() try {
  for (std::size_t index = 1; index < slots_.size(); ++index)
    threads_.emplace_back(&Crew::serve, this, index);
} catch (const std::system_error&) {
  return;  // at a container's limit on threads; the caller does their tasks
}

// A thread keeps to its own task, whose data are then in its core's cache.
void Crew::serve(std::size_t index) {
  for (std::uint32_t round = await_change(round_, 0); !is_dismissed_;
       round = await_change(round_, round))
    try_task(index, round);
}

void Crew::try_task(std::size_t index, std::uint32_t round) {
  Slot& slot = slots_[index];
  std::uint32_t previous = round - 1;
  if (!slot.taken_in.compare_exchange_strong(previous, round)) return;
  try {
    task_(index);
  } catch (...) {
    slot.failure = std::current_exception();
  }
  if (--unfinished_ == 0) unfinished_.notify_one();
}

}  // namespace servecast
