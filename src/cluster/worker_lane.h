#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cluster/cluster.h"
#include "cluster/event_queue.h"
#include "workload/workload.h"

namespace servecast::cluster {

/// The workers that one thread of `replay_apart` runs, each as a cluster. Only `advance` is called
/// while other lanes run.
class alignas(64) WorkerLane {
 public:
  /// With a `composer`, each worker keeps its prompts in a tree of its own, and not in `tree`.
  WorkerLane(workload::PrefixTree& tree, workload::Composer composer);

  std::uint32_t size() const { return members_.size(); }
  /// `deployment` has one worker.
  Cluster& add(const Deployment& deployment, Observer& observer, Share share);
  /// Gives its `worker`-th a request, no earlier than the last or the end of the last window.
  void post(std::uint32_t worker, const workload::Request& request);
  Time next_event_time() const { return events_.next_time(); }

  /// Does what happens before `end`, or as much of it as takes a few milliseconds.
  void advance(Time end);
  /// The events of its workers so far.
  std::int64_t steps() const { return steps_; }
  /// Tells the clients what has ended, and returns how many requests that is.
  std::size_t report_to(workload::Workload& clients);

 private:
  struct Member {
    Share share;
    std::unique_ptr<workload::PrefixTree> own_tree{};
    std::vector<workload::EdgeId> own_edges{};  // by place in the share
    std::unique_ptr<Cluster> cluster{};
    std::vector<workload::Request> inbox{};
    std::size_t submitted = 0;  // of those

    Time next_arrival() const {
      return submitted < inbox.size() ? inbox[submitted].arrival : kNever;
    }
  };

  /// Returns when it next has anything to do.
  Time advance(Member& member, Time end, std::int64_t last_step);
  void submit_next(Member& member);
  void collect_outcomes(Member& member);

  workload::PrefixTree tree_;  // borrowed
  workload::Composer composer_;
  std::vector<Member> members_;
  EventQueue events_;
  std::int64_t steps_ = 0;
  std::vector<workload::Outcome> outcomes_;
};

}  // namespace servecast::cluster
