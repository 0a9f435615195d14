#pragma once

#include <cstdint>
#include <string_view>

#include "cluster/worker_change.h"
#include "engine/pass.h"
#include "engine/settings.h"
#include "engine/wait_listener.h"
#include "kv/listener.h"
#include "routing/decision.h"

namespace servecast::kv {
struct Job;
}
namespace servecast::scaling {
struct Decision;
}
namespace servecast::workload {
class Workload;
}

namespace servecast::cluster {

class Cluster;

/// One rank of a cluster.
struct Rank {
  engine::Role role = engine::Role::kAggregated;
  routing::Target target;   ///< as the user counts workers and ranks
  std::uint32_t index = 0;  ///< in its pool: worker * ranks + DP rank
};

/// Consecutive passes in which a rank's steady batch stepped and nothing else happened.
struct Stretch {
  FineTime start;
  timing::Ramp ramp;
  std::int64_t passes = 0;

  /// How many of them end before `horizon`.
  std::int64_t passes_before(Time horizon) const;
};

enum class Milestone : std::uint8_t { kHeld, kReserved, kActivated, kReleased };

/// What a request passes ahead of its first scheduler, in order. `kReceived` is the first planning
/// that can see it, and is told beforehand.
enum class Checkpoint : std::uint8_t { kEncoded, kTokenized, kFrontendReady, kReceived };

/// Is told what a cluster does, and changes nothing. The facts of one rank, and those of one
/// request, come in order of time; a stretch is told when it ends or is cut.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The cluster is about to run. Both last as long as it does, and `now` is its present.
  virtual void on_start(workload::PrefixTree& /*tree*/, const Time& /*now*/) {}
  /// Asked once for each cache, as it is made: who is to be told of its blocks, if anyone.
  virtual kv::Listener* listen(const Rank& /*rank*/, kv::Tier /*tier*/) { return nullptr; }
  /// Likewise for each rank: who is to be told why its requests wait.
  virtual engine::WaitListener* listen_to_waits(const Rank& /*rank*/) { return nullptr; }

  /// Asked once for each rank: whether `engine::Gauges::lookups` are wanted.
  virtual bool counts_lookups() const { return false; }

  /// A replay of `clients` begins. Both last until `on_finish`.
  virtual void on_run(Cluster& /*cluster*/, workload::Workload& /*clients*/) {}
  /// Nothing more happens before `next`, so the cluster may be surveyed at any time until then.
  /// Returns the next time that it wants to survey, and is told again no later than in that lull.
  virtual Time on_lull(Time /*next*/) { return kNever; }
  /// The replay is over, at `end` on the cluster's clock: its last lull includes that time.
  virtual void on_finish(Time /*end*/, bool /*capped*/) {}

  virtual void on_arrival(const workload::Request& /*request*/) {}
  virtual void on_checkpoint(workload::RequestId /*id*/, Checkpoint /*checkpoint*/, Time /*at*/) {}
  /// Comes before `on_placement`. Round robin's are told only if they involve the queue.
  virtual void on_routing(engine::Role /*role*/, const routing::Decision& /*decision*/,
                          Time /*now*/) {}
  /// A line of JSON in which a policy explains itself, if its keys ask for those.
  virtual void on_router_trace(std::string_view /*line*/) {}
  virtual void on_placement(workload::RequestId /*id*/, const Rank& /*rank*/) {}
  /// Only for passes that admit or pre-empt.
  virtual void on_plan(const Rank& /*rank*/, const engine::Pass& /*pass*/, Time /*now*/) {}
  /// Clients have its tokens when they are `received`, which is later only behind a detokenizer.
  virtual void on_pass_end(const Rank& /*rank*/, const engine::Pass& /*pass*/, FineTime /*end*/,
                           FineTime /*received*/) {}
  /// Its times are those at which the tokens are received.
  virtual void on_stretch(const Rank& /*rank*/, const Stretch& /*stretch*/) {}
  virtual void on_handoff(workload::RequestId /*id*/, Milestone /*milestone*/, Time /*now*/) {}
  /// KV leaves for a decode rank, and arrives. A prompt may go in several parts at once.
  virtual void on_send(workload::RequestId /*id*/, double /*bytes*/, Time /*now*/) {}
  virtual void on_sent(workload::RequestId /*id*/, Time /*now*/) {}
  /// A transfer between tiers has ended.
  virtual void on_tier_job(const kv::Job& /*job*/, Time /*now*/) {}
  /// The token that a prefill rank made is sent on by the decode rank.
  virtual void on_forwarded_token(workload::RequestId /*id*/, Time /*now*/, FineTime /*received*/) {
  }
  /// After a request is canceled, passes that were under way may still name it.
  virtual void on_outcome(const workload::Outcome& /*outcome*/) {}

  /// The ranks of a worker that comes back keep their indices and their count of passes, and
  /// `listen` is asked again.
  virtual void on_worker(const WorkerChange& /*change*/) {}
  /// A pass that was in flight on a lost worker, and never ends.
  virtual void on_pass_lost(const Rank& /*rank*/, const engine::Pass& /*pass*/, Time /*now*/) {}
  /// A request has lost its worker, and is in no steady batch any more. `on_retry` or `on_outcome`
  /// follows.
  virtual void on_interrupt(workload::RequestId /*id*/, Time /*now*/) {}
  /// It is routed anew, with the tokens that its client has had added to its prompt.
  virtual void on_retry(workload::RequestId /*id*/, Tokens /*generated*/, Time /*now*/) {}
  virtual void on_scaling(const scaling::Decision& /*decision*/) {}
};

}  // namespace servecast::cluster
