#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "base/time.h"
#include "workload/request.h"

namespace servecast::cluster {

/// A request's work for a stage.
struct Job {
  workload::RequestId id = 0;
  std::int32_t size = 0;  ///< in the stage's unit: tokens or images
};

struct StageSettings {
  int servers = 1;
  /// The most jobs that a server takes at once. It takes those that wait, and waits for no more.
  int batch = 1;
  /// The time of a batch on its own, from the sum of its jobs' sizes.
  std::function<double(std::int64_t size)> service_ms;
  /// Entry c - 1 multiplies service times while c servers are busy. Empty, or one for each server.
  std::vector<double> slowdown{};
  /// The share of its time that a server can work. It rests for the remainder, after each batch.
  double duty = 1;
};

/// Servers that take jobs from one queue, first come, first served.
class Stage {
 public:
  /// `settings` must outlive it.
  explicit Stage(const StageSettings& settings) : settings_(settings) {}

  bool batches() const { return settings_.batch > 1; }
  void enqueue(Job job) { waiting_.push_back(job); }
  /// Gives waiting jobs to idle servers.
  void start(Time now);
  /// Drops all its jobs.
  void clear();

  Time next_event() const;
  /// Takes the event that is due: a job's end, or with no result a server's becoming idle.
  std::optional<Job> take_event();

 private:
  struct Event {
    Duration progress;
    std::uint64_t order;
    std::optional<Job> job;

    bool operator>(const Event& other) const {
      return progress != other.progress ? progress > other.progress : order > other.order;
    }
  };
  double slowdown() const {
    return settings_.slowdown.empty() || busy_ == 0 ? 1 : settings_.slowdown[busy_ - 1];
  }

  const StageSettings& settings_;
  std::deque<Job> waiting_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  int busy_ = 0;
  std::uint64_t next_order_ = 0;
  // All busy servers are slowed alike, so one clock measures the work that each has done.
  Duration progress_{};
  Time progress_at_{};
};

}  // namespace servecast::cluster
