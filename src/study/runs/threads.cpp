#include "study/runs/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <future>
#include <optional>
#include <vector>

#include "study/runs/cgroup.h"

namespace servecast::study {
namespace {

/// Unwinds a task after another has failed.
struct Abandoned : std::exception {};

}  // namespace

int available_threads() {
  cpu_set_t allowed;
  const int cpus = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  static const std::optional<double> kQuota = cgroup_cpu_limit();
  return kQuota && *kQuota < cpus ? static_cast<int>(std::ceil(*kQuota)) : cpus;
}

void on_threads(std::size_t count, int threads, const Progress& progress, const Task& task) {
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> is_abandoned = false;
  const Progress check = [&](std::string_view, double) {
    if (is_abandoned) throw Abandoned{};
  };
  const Progress report = [&](std::string_view, double) {
    progress("simulating", static_cast<double>(done) / count);
  };
  const auto work = [&](const Progress& tick) {
    try {
      for (std::size_t index = next++; index < count; index = next++, ++done) {
        tick("", 0);
        task(index, tick);
      }
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      is_abandoned = true;
      throw;
    }
  };

  const std::size_t wanted =
      std::min<std::size_t>(threads > 0 ? threads : available_threads(), count);
  std::vector<std::future<void>> helpers;  // each is waited for when it goes
  try {
    // At a container's limit on threads a helper is deferred, and then finds no task left.
    while (helpers.size() + 1 < wanted)
      helpers.push_back(
          std::async(std::launch::async | std::launch::deferred, [&] { work(check); }));
    work([&](std::string_view stage, double share) {
      check(stage, share);
      report(stage, share);
    });
    for (std::future<void>& helper : helpers) {
      while (helper.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout)
        report("", 0);
      helper.get();
    }
  } catch (...) {
    is_abandoned = true;
    throw;
  }
}

}  // namespace servecast::study
