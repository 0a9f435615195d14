#pragma once

#include <chrono>

#include "base/progress.h"
#include "cluster/observer.h"

namespace servecast::study {

/// Holds a run back, so that nothing in it happens before its time on the wall clock.
class Pacer final : public cluster::Observer {
 public:
  explicit Pacer(const Progress& progress) : progress_(progress) {}

  void on_run(cluster::Cluster& cluster, workload::Workload& clients) override;
  Time on_lull(Time next) override;
  void on_outcome(const workload::Outcome& /*outcome*/) override { ++ended_; }

 private:
  const Progress& progress_;
  const workload::Workload* clients_ = nullptr;
  std::chrono::steady_clock::time_point start_;
  double ended_ = 0;
};

}  // namespace servecast::study
