#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cluster/event_queue.h"
#include "cluster/instant.h"
#include "cluster/intake.h"
#include "cluster/worker.h"
#include "routing/decision.h"

namespace servecast::routing {
class Router;
struct Call;
}  // namespace servecast::routing

namespace servecast::cluster {

/// What a pool's router has decided for a request.
struct Placement {
  using Verdict = routing::Decision::Verdict;

  workload::RequestId id = 0;
  Verdict verdict = Verdict::kPlaced;
  workload::Reason reason = workload::Reason::kNone;
  routing::Target target{};
};

/// The requests that a stopped replica had.
struct Loss {
  std::vector<engine::Casualty> casualties;
  Time received{};  ///< when clients have all the tokens that it made
};

/// Identical workers behind a router, and their events. Its targets count each
/// independent rank as a worker.
class Pool {
 public:
  Pool(const PoolSettings& settings, workload::PrefixTree& tree, const engine::Machinery& machinery,
       const Instant& instant, kv::Tiers& tiers, Observer& observer);
  ~Pool();

  const engine::Settings& engine() const { return engine_; }
  std::size_t size() const { return workers_.size(); }
  Worker& worker(std::uint32_t index) { return workers_[index]; }
  engine::Scheduler& scheduler(routing::Target target) {
    return workers_[target.worker].scheduler(target.dp_rank);
  }

  // Its router, in pool_routing.cpp.

  /// A request that is queued comes out of `next_placement`, unless it is withdrawn.
  Placement place(const workload::Request& request);
  std::optional<Placement> next_placement();
  /// False if it was not queued.
  bool withdraw(workload::RequestId id);
  bool has_queue() const { return waiting_ > 0; }
  bool has_placements() const;
  /// When it next has placements even if nothing happens.
  Time next_router_timer() const;
  /// Tells of tokens that no pass of this pool emitted.
  void tell_tokens(workload::RequestId id, Tokens count);
  /// This pool has no more to do for a request, if it had anything.
  void release(const workload::Outcome& outcome) {
    if (keeps_books_) tell_router(outcome);
  }
  /// Time is about to move on to `next`. Reads the workers' metrics if the router wants them now,
  /// and returns how far time may move before that is called again.
  Time scrape(Time next) { return next_scrape_ < next ? scrape_before(next) : next; }

  /// Hands `request` to a rank, by way of its worker's host stages.
  void submit(routing::Target target, const workload::Request& request);
  void cancel(routing::Target target, workload::RequestId id);
  /// Brings a worker up to the present, before one of its ranks is changed, and has it plan at its
  /// next chance. True if that is now: it is idle, or between two passes.
  bool wake(std::uint32_t index);

  bool has_due_plans() const { return !due_.empty(); }
  const std::vector<std::uint32_t>& due_workers() const { return due_; }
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

  // Its replicas, which are workers as the user counts them, in pool_replicas.cpp.

  std::uint32_t replicas() const { return static_cast<std::uint32_t>(replicas_.size()); }
  WorkerState state(std::uint32_t replica) const { return replicas_[replica].state; }
  std::uint32_t replica_of(routing::Target target) const {
    return target.worker / independent_ranks_;
  }
  std::span<Worker> workers_of(std::uint32_t replica) {
    return std::span(workers_).subspan(std::size_t{replica} * independent_ranks_,
                                       independent_ranks_);
  }
  int ranks_per_replica() const {
    return engine_.attention_dp * static_cast<int>(independent_ranks_);
  }
  Duration startup() const { return settings_.startup; }
  /// The new replica is starting.
  std::uint32_t add();
  /// One that is starting or down begins to serve.
  void start(std::uint32_t replica);
  void drain(std::uint32_t replica);
  bool is_empty(std::uint32_t replica);
  /// It is down or gone at once, whatever it had.
  Loss stop(std::uint32_t replica, WorkerState state);
  void set_slowdown(std::uint32_t replica, double factor);
  /// Settles its stretches, so that its passes in flight are those of the present.
  void bring_up_to_date(std::uint32_t replica);

  bool drained();
  void survey(Time at, PoolSurvey& pool, std::vector<HostSurvey>& hosts);

 private:
  struct Replica {
    WorkerState state = WorkerState::kActive;
    double slowdown = 1;
  };

  void change(std::uint32_t replica, Replica to);
  void start_worker(std::uint32_t index);
  std::span<const engine::Pass> end_pass(std::uint32_t index);
  void deliver(routing::Target target, const workload::Request& request);
  void mark_due(std::uint32_t index);

  routing::Target target_of(routing::TargetId rank) const {
    return {rank / engine_.attention_dp, static_cast<std::uint16_t>(rank % engine_.attention_dp)};
  }
  void make_router(const PoolSettings& settings, workload::PrefixTree& tree);
  /// Has the router send requests to a worker.
  void open(std::uint32_t index);
  routing::TargetId rank_within(routing::TargetId turn, const routing::Call& call) const;
  Placement announce(const routing::Decision& decision);
  void tell_router(const workload::Outcome& outcome);
  void tell_router(const Worker& worker, std::span<const engine::Pass> passes);
  void start_pull(routing::Target target, const workload::Request& request);
  void bring_index_up();
  Time scrape_before(Time next);

  const PoolSettings settings_;
  const engine::Settings& engine_ = settings_.engine;
  workload::PrefixTree& tree_;
  kv::Tiers& tiers_;
  std::uint32_t independent_ranks_;
  const Instant& instant_;
  Observer& observer_;

  std::unique_ptr<routing::Router> router_;
  bool keeps_books_ = false;
  bool hears_every_token_ = false;
  std::size_t waiting_ = 0;
  Time next_scrape_ = kNever;
  std::unique_ptr<CacheFeed> feed_;  // if the router hears KV events
  std::vector<Time> next_news_;      // by worker: no stretch publishes anything earlier
  /// The peers that requests are to pull from, until they reach their ranks.
  std::unordered_map<workload::RequestId, routing::TargetId> kv_sources_;

  engine::Machinery machinery_;
  std::vector<Worker> workers_;
  std::vector<Replica> replicas_;
  std::unique_ptr<Intake> intake_;  // if there are host stages
  bool reports_stages_;
  EventQueue events_;
  std::vector<std::uint32_t> due_;  // workers that plan in this round
  std::vector<std::uint8_t> is_due_;
};

}  // namespace servecast::cluster
