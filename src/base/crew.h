#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace servecast {

/// Threads that do the same few tasks over and over, in rounds too short to start threads for.
class Crew {
 public:
  /// It starts its threads when they are first needed, one for each task but the first.
  Crew(std::size_t tasks, std::function<void(std::size_t)> task);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Does each task once, and throws what the first of them threw. The caller takes part, and takes
  /// over the tasks of threads that are late.
  void run();
  /// The same on the calling thread, for a round that is not worth waking the others.
  void run_alone() const;

 private:
  struct alignas(64) Slot {
    std::atomic<std::uint32_t> taken_in = 0;  // the last round
    std::exception_ptr failure;
  };

  void start_threads();
  void serve(std::size_t index);
  void try_task(std::size_t index, std::uint32_t round);

  std::function<void(std::size_t)> task_;
  std::vector<Slot> slots_;
  std::atomic<std::uint32_t> round_ = 0;
  std::atomic<std::uint32_t> unfinished_ = 0;
  std::atomic<bool> is_dismissed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace servecast
