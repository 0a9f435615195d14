#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/retries.h"
#include "engine/pass.h"

namespace servecast::cluster {

class Autoscaler;
class Cluster;
class Pool;

/// All that changes a cluster's workers as it runs: faults, what becomes of the requests that they
/// hit, and the planner.
class Supervisor {
 public:
  Supervisor(const Deployment& deployment, Cluster& cluster);
  ~Supervisor();

  void count_from(Time origin);
  void on_arrival(const workload::Request& request);
  /// Returns the outcome of an attempt as that of the whole request.
  workload::Outcome on_end(workload::Outcome outcome);
  /// A worker's passes have ended, by rank.
  void on_passes(const Pool& pool, std::uint32_t worker, std::span<const engine::Pass> passes);

  Time next_event() const;
  /// When a driver must next stop, if the cluster's own `work` next ends then. Faults and ticks
  /// keep no run going: with no request under way, they happen as time passes them.
  Time next_stop(Time work) const;
  /// Begins and ends the faults that are due.
  void strike();
  /// Retries requests, and starts and removes the workers that the planner is waiting for.
  void follow_up();
  bool is_tick_due() const;
  /// Once all else has happened that does now.
  void tick();

 private:
  /// The beginning or the end of a fault.
  struct Edge {
    Duration at{};
    bool begins = false;
    std::size_t fault = 0;
  };

  Pool& pool_of(engine::Role role) const;
  Time next_edge() const;
  Time next_change() const;
  void cross(const Edge& edge);
  void lose(Pool& pool, std::uint32_t replica);
  void retry(Retries& retries, workload::RequestId id);

  Cluster& cluster_;
  Time origin_{};
  std::vector<Fault> faults_;
  std::vector<Edge> edges_;  // in order of time
  std::size_t crossed_ = 0;
  std::vector<std::size_t> in_force_;  // faults
  std::optional<Retries> retries_;     // if workers are lost
  std::unique_ptr<Autoscaler> autoscaler_;
};

}  // namespace servecast::cluster
