#pragma once

#include <memory>
#include <vector>

#include "cluster/event_queue.h"
#include "cluster/instant.h"
#include "cluster/intake.h"
#include "cluster/worker.h"
#include "routing/policy.h"

namespace servecast::cluster {

/// Identical workers behind a placement policy, and their events. Its targets count each
/// independent rank as a worker.
class Pool {
 public:
  Pool(const PoolSettings& settings, workload::PrefixTree& tree, const engine::Machinery& machinery,
       const Instant& instant, kv::Tiers& tiers, Observer& observer);

  const engine::Settings& engine() const { return engine_; }
  std::size_t size() const { return workers_.size(); }
  Worker& worker(std::uint32_t index) { return workers_[index]; }
  engine::Scheduler& scheduler(routing::Target target) {
    return workers_[target.worker].scheduler(target.dp_rank);
  }

  routing::Target place(const workload::Request& request);
  /// Hands `request` to a rank, by way of its worker's host stages.
  void submit(routing::Target target, const workload::Request& request);
  void cancel(routing::Target target, workload::RequestId id);
  /// Brings a worker up to the present, before one of its ranks is changed, and has it plan at its
  /// next chance. True if that is now: it is idle, or between two passes.
  bool wake(std::uint32_t index);

  bool has_due_plans() const { return !due_.empty(); }
  Time next_pass_end() const { return events_.next_time(); }
  void start_passes();
  /// Ends the passes that are due, calling `on_end(worker, passes by rank)` for each.
  template <typename OnEnd>
  void end_passes(const OnEnd& on_end) {
    while (events_.next_time() == instant_.now) {
      const std::uint32_t index = events_.next_owner();
      on_end(index, end_pass(index));
    }
  }

  Time next_stage_end() const { return intake_ ? intake_->next_event() : kNever; }
  /// Hands on the requests that leave the host stages now.
  void end_stages();

  bool drained();
  void survey(Time at, PoolSurvey& pool, std::vector<HostSurvey>& hosts);

 private:
  std::span<const engine::Pass> end_pass(std::uint32_t index);
  void deliver(routing::Target target, const workload::Request& request);
  void mark_due(std::uint32_t index);

  engine::Settings engine_;
  std::uint32_t independent_ranks_;
  const Instant& instant_;
  Observer& observer_;
  std::vector<Worker> workers_;
  std::unique_ptr<routing::Policy> policy_;
  std::unique_ptr<Intake> intake_;  // if there are host stages
  bool reports_stages_;
  EventQueue events_;
  std::vector<std::uint32_t> due_;  // workers that plan in this round
  std::vector<std::uint8_t> is_due_;
};

}  // namespace servecast::cluster
