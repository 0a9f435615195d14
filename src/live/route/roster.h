#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "live/route/worker.h"

namespace servecast::live::route {

/// Those of the command line and of the file. Throws a usage error.
std::vector<WorkerAddress> listed_workers(const Options& options);

/// The workers, as they come and go.
class Roster {
 public:
  struct Seat {
    Worker* worker = nullptr;
    Worker::Rank* rank = nullptr;
  };

  /// `changed` is as for `Worker`.
  Roster(Hub& hub, std::vector<WorkerAddress> listed, std::function<void(Worker&)> changed);

  std::list<Worker>& workers() { return workers_; }
  const Seat& at(routing::TargetId target) const { return seats_.at(target); }
  /// How many take requests, not counting `but`.
  std::int64_t count_open(const Worker* but = nullptr) const;
  /// Each that takes requests in turn; null if none does.
  Worker* next_open();

 private:
  void read_again();
  void reconcile();
  void add(const WorkerAddress& address);

  Hub& hub_;
  std::function<void(Worker&)> changed_;
  std::vector<WorkerAddress> listed_;
  std::list<Worker> workers_;
  std::vector<Seat> seats_;  // by target
  std::uint64_t workers_added_ = 0;
  std::size_t turn_ = 0;
  std::string last_complaint_;
  Timer watch_;
};

}  // namespace servecast::live::route
