#pragma once

#include <array>
#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "report/explain/time_log.h"

namespace servecast::report {

/// Turns a cluster's facts into a `TimeLog`. It does nothing for a request that merely decodes or
/// waits.
class TimeLogger final : public cluster::Observer {
 public:
  TimeLogger(const cluster::Deployment& deployment, timing::FrontEnd front_end);

  void on_start(workload::PrefixTree& tree, const Time& now) override;
  engine::WaitListener* listen_to_waits(const cluster::Rank& rank) override;
  void on_arrival(const workload::Request& request) override;
  void on_placement(workload::RequestId id, const cluster::Rank& rank) override;
  void on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time now) override;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_handoff(workload::RequestId id, cluster::Milestone milestone, Time now) override;
  void on_forwarded_token(workload::RequestId id, Time now, FineTime received) override;
  void on_worker(const cluster::WorkerChange& change) override;
  void on_interrupt(workload::RequestId id, Time now) override;

  TimeLog finish() &&;

 private:
  class RankListener final : public engine::WaitListener {
   public:
    RankListener(TimeLogger& logger, int passes_in_flight)
        : logger_(logger), planned_(passes_in_flight) {}

    void on_planned(std::int64_t pass_number) override;
    void on_lack(engine::Lack lack) override;
    void on_sleep(workload::RequestId id) override;
    void on_wake(workload::RequestId id) override;

    /// Of a pass in flight that is not quiet.
    Time planned_at(std::int64_t pass_number) const {
      return planned_[pass_number % planned_.size()];
    }
    TimeLog::Rank& log() { return log_; }

   private:
    Spans* spans_of(engine::Lack lack);

    TimeLogger& logger_;
    std::vector<Time> planned_;  // a ring
    engine::Lack lack_ = engine::Lack::kNothing;
    TimeLog::Rank log_;
  };

  struct Worker {
    Time last_end{};
    double slowdown = 1;
    TimeLog::Worker log;
  };
  struct Pool {
    std::unique_ptr<timing::PassTimer> timer;
    std::size_t lock_step_ranks = 1;
    std::size_t workers_per_replica = 1;
    int stages = 1;
    std::deque<Worker> workers;
    std::deque<RankListener> ranks;
  };

  Pool& pool_of(engine::Role role) { return pools_.at(role == engine::Role::kDecode ? 1 : 0); }
  void note_token(workload::RequestId id, Time made);
  void log_pass(Pool& pool, Worker& worker, Time begin, Time end);
  void share_prefill(Duration duration, Time end);
  Duration time_of_passes(Pool& pool, const Worker& worker, bool with_prompts);
  /// Null if it has had none in its present pool.
  TimeLog::Detour* last_preemption(workload::RequestId id);

  const Time* now_ = nullptr;
  TimeLog log_;
  std::array<Pool, 2> pools_;                // the one that prefills, and any that only decodes
  std::vector<const engine::Pass*> ending_;  // of one worker, by rank
  // Places in `log_.detours`.
  std::unordered_map<workload::RequestId, std::size_t> preemptions_;
  std::unordered_map<workload::RequestId, std::size_t> sleeps_;
  std::unordered_map<workload::RequestId, std::size_t> faults_;
};

}  // namespace servecast::report
