#pragma once

#include <memory>
#include <queue>
#include <unordered_map>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/handoffs.h"
#include "cluster/ledger.h"
#include "cluster/observer.h"
#include "cluster/pool.h"

namespace servecast::cluster {

class Supervisor;

/// A deployment's event loop. It does no I/O and reads no clock: a driver moves it from event to
/// event, in simulated time or against the wall.
///
/// Within an instant, passes end (by pool, then worker), transfers between tiers and stages end,
/// faults strike, hand-offs advance, routers release what they queued, requests arrive, and passes
/// start. `advance_to` stops before the starts, so that requests submitted next are in time for
/// them. A planner decides once passes have started.
class Cluster {
 public:
  Cluster(const Deployment& deployment, workload::PrefixTree& tree, Observer& observer,
          Share share = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  /// Faults and the planner's ticks count from `origin`, and without this call from 0. `kNever`
  /// puts them off until the next.
  void count_from(Time origin);

  /// `request` arrives at the time last advanced to.
  void submit(const workload::Request& request);
  /// Ends a request at once, if it has not ended; the engines free it when they next plan. Its
  /// outcome does not count its tokens.
  void cancel(workload::RequestId id);
  /// Gives every active worker new engines and empty caches. False, and nothing happens, while it
  /// has a request.
  bool restart_workers();
  /// `kNever` if only a new request could make anything happen to a request.
  Time next_event_time() const;
  void advance_to(Time time);
  /// Nothing more is submitted in this round. Optional: it saves a driver the event of the starts.
  void close_round() {
    if (!supervisor_) start_passes();  // a planner's decision comes with them, and is an event
  }
  /// A run is cut off at `end`, and has no event before. Lets faults and ticks happen until then.
  void cut_off(Time end);

  /// The requests that have ended; the driver clears it.
  std::vector<workload::Outcome>& outcomes() { return ledger_.outcomes(); }
  /// The requests that have ended and no longer hold anything on any worker; likewise.
  std::vector<workload::RequestId>& quiescent() { return ledger_.quiescent(); }
  kv::TierTotals tier_totals() const { return tiers_.totals(); }
  /// Of those that are not quiescent.
  std::optional<workload::RequestId> oldest_request() const { return ledger_.oldest(); }
  Time now() const { return instant_.now; }
  /// Reads the state at `at`, in a lull that observers are told of. It changes no result.
  void survey(Time at, Survey& survey);
  /// For when no event is left: throws if a request is stuck.
  void check_drained();

 private:
  friend class Supervisor;

  struct EndsLater {
    bool operator()(const workload::Outcome& a, const workload::Outcome& b) const {
      return std::pair(a.at, a.id) > std::pair(b.at, b.id);
    }
  };

  void route(const workload::Request& request);
  /// In an aggregated deployment.
  void follow(const Placement& placement, const workload::Request& request);
  void release_queued();
  void release_bookings(const workload::Outcome& outcome);
  /// It leaves out what a supervisor has planned.
  Time next_work_end() const;
  Time next_stage_end() const;
  void start_passes();
  void let_planner_decide();
  void end_passes();
  void end_stages();
  void end_transfers();
  /// At `outcome.at`, which is now or later.
  void end(const workload::Outcome& outcome);

  Observer& observer_;
  Instant instant_;
  Ledger ledger_;
  kv::Tiers tiers_;
  Pool serving_;
  std::unique_ptr<Pool> prefill_;
  std::unique_ptr<Handoffs> handoffs_;
  std::unique_ptr<Encoders> encoders_;
  std::unique_ptr<Supervisor> supervisor_;  // if workers can change
  bool has_stages_;
  bool decode_shares_host_;
  /// Those that wait at the router of an aggregated pool.
  std::unordered_map<workload::RequestId, workload::Request> queued_;
  Time survey_at_{};  // the next time that the observer wants
  /// Of requests whose last tokens are still being detokenized.
  std::priority_queue<workload::Outcome, std::vector<workload::Outcome>, EndsLater> unsent_;
};

}  // namespace servecast::cluster
