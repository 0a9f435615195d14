#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cluster/event_queue.h"
#include "cluster/stage.h"

namespace servecast::cluster {

/// Identical rows of stages, such as one ahead of each worker. A job crosses its row in order.
class Lanes {
 public:
  struct Passage {
    Job job;
    std::size_t stage = 0;  ///< the one that it has left
    bool is_last = false;
  };

  Lanes(std::vector<StageSettings> row, std::size_t lanes);
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;

  std::size_t depth() const { return row_.size(); }
  void enter(std::size_t lane, std::size_t stage, Job job, Time now);
  void grow(std::size_t lanes);
  void clear(std::size_t lane);

  Time next_event() const { return events_.next_time(); }
  /// The next job to leave a stage at `now`, if any does. It has entered the following one.
  std::optional<Passage> advance(Time now);

  /// A batch is formed last in an instant, so that it has all the jobs that came in it.
  bool has_due_batches() const { return !due_.empty(); }
  void start_batches(Time now);

 private:
  void serve(std::size_t index, Time now);

  std::vector<StageSettings> row_;
  std::vector<Stage> stages_;  // lane by lane
  EventQueue events_;
  std::vector<std::size_t> due_;
};

}  // namespace servecast::cluster
