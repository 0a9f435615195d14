#include "cluster/replay_apart.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "base/crew.h"
#include "cluster/worker_lane.h"
#include "routing/settings.h"

namespace servecast::cluster {
namespace {

/// With less, a window would seldom hold more than an event.
constexpr Duration kLeastReactionTime = std::chrono::milliseconds(10);
/// Fewer arrivals in a window take less time than handing them to another thread.
constexpr std::size_t kArrivalsForThreads = 48;
constexpr std::size_t kWidestStripe = 16;
/// Dealing out arrivals takes one thread an eighth of the time, so more would only wait.
constexpr std::size_t kMostLanes = 8;
constexpr std::int64_t kStepsPerProgress = 4096;
constexpr std::uint32_t kWorkersPerProgress = 1024;

class ReplayApart {
 public:
  ReplayApart(Deployment deployment, workload::PrefixTree& tree, workload::Workload& workload,
              const ApartOptions& options)
      : workload_(workload), options_(options) {
    const auto workers = static_cast<std::uint32_t>(std::exchange(deployment.serving.workers, 1));
    const std::size_t lanes = std::min({options.threads, std::size_t{workers}, kMostLanes});
    const workload::Composer composer = workload.leave_composing();
    for (std::size_t lane = 0; lane < lanes; ++lane)
      lanes_.push_back(std::make_unique<WorkerLane>(tree, composer));
    // A window's requests go to a run of workers, which every lane should have a part of. But
    // neighbours write neighbouring records, and two threads should seldom share a cache line.
    const std::size_t stripe = std::clamp<std::size_t>(workers / lanes, 1, kWidestStripe);
    for (std::uint32_t worker = 0; worker < workers; ++worker) {
      if (worker % kWorkersPerProgress == 0) options.progress("simulating", 0);
      const std::size_t lane = worker / stripe % lanes;
      const Share share{worker, workers};
      WorkerLane& own = *lanes_[lane];
      const std::uint32_t place = own.size();
      seats_.push_back(
          {&own, place, &own.add(deployment, options.observer_of(share, lane), share)});
    }
  }

  ApartEnd run() {
    Time end{};
    Crew crew(lanes_.size(), [&](std::size_t lane) { lanes_[lane]->advance(end); });
    const Duration reaction_time = workload_.reaction_time();
    for (;;) {
      const Time start = std::min(workload_.next_arrival(), next_event_time());
      if (start == kNever) check_drained();
      if (start == kNever || start > options_.cap) return {start != kNever, tier_totals()};
      end = start + std::min(reaction_time, kNever - start);
      if (end > options_.cap) end = options_.cap + Duration(1);
      if (post_arrivals(end) < kArrivalsForThreads) {
        crew.run_alone();
      } else {
        crew.run();
      }
      for (end_round(); next_event_time() < end; end_round()) crew.run();
    }
  }

 private:
  struct Seat {
    WorkerLane* lane;
    std::uint32_t place;  // in it
    Cluster* cluster;
  };

  Time next_event_time() const {
    Time next = kNever;
    for (const auto& lane : lanes_) next = std::min(next, lane->next_event_time());
    return next;
  }

  /// Deals out the requests that arrive before `end`, which it brings forward if they are many.
  std::size_t post_arrivals(Time& end) {
    const std::size_t most = std::max<std::size_t>(2048, 16 * seats_.size());
    const std::size_t before = sent_;
    for (Time next = workload_.next_arrival(), last{}; next < end;
         last = std::exchange(next, workload_.next_arrival())) {
      if (sent_ - before >= most && next > last) {
        end = next;
        break;
      }
      const Seat& seat = seats_[sent_++ % seats_.size()];
      seat.lane->post(seat.place, workload_.take_arrival());
    }
    options_.on_requests(sent_);
    return sent_ - before;
  }

  void end_round() {
    std::int64_t steps = 0;
    for (const auto& lane : lanes_) {
      ended_ += static_cast<double>(lane->report_to(workload_));
      steps += lane->steps();
    }
    if (steps < told_at_ + kStepsPerProgress) return;
    told_at_ = steps;
    const auto planned = static_cast<double>(workload_.planned_requests());
    options_.progress("simulating", ended_ / std::max({planned, ended_, 1.0}));
  }

  void check_drained() const {
    const auto stuck = [](const Seat& seat) {
      return seat.cluster->oldest_request().value_or(UINT32_MAX);
    };
    std::ranges::min(seats_, {}, stuck).cluster->check_drained();
    for (const Seat& seat : seats_) seat.cluster->check_drained();
  }

  kv::TierTotals tier_totals() const {
    kv::TierTotals totals;
    for (const Seat& seat : seats_) {
      const kv::TierTotals own = seat.cluster->tier_totals();
      totals.stores.add(own.stores);
      totals.loads.add(own.loads);
    }
    return totals;
  }

  workload::Workload& workload_;
  const ApartOptions& options_;
  std::vector<std::unique_ptr<WorkerLane>> lanes_;
  std::vector<Seat> seats_;  // by worker
  std::size_t sent_ = 0;
  std::int64_t told_at_ = 0;  // steps
  double ended_ = 0;
};

}  // namespace

bool can_replay_apart(const Deployment& deployment, const workload::Workload& workload) {
  const PoolSettings& pool = deployment.serving;
  const bool take_turns = pool.workers > 1 && pool.independent_ranks == 1 &&
                          (!pool.router || pool.router->keys.is_blind()) &&
                          pool.engine.eviction.policy != EvictionPolicy::kBelady;
  const bool share_tiers =
      pool.offload && (pool.offload->host.shared || pool.offload->storage || pool.offload->peers);
  const bool share_parts = deployment.prefill || deployment.encoders || share_tiers;
  const bool change = deployment.planner || !deployment.faults.empty();
  // A cluster for each worker takes twice the memory, which idle workers would not repay.
  const bool all_work = workload.planned_requests() >= pool.workers;
  return take_turns && !share_parts && !change && all_work &&
         workload.reaction_time() >= kLeastReactionTime;
}

ApartEnd replay_apart(const Deployment& deployment, workload::PrefixTree& tree,
                      workload::Workload& workload, const ApartOptions& options) {
  return ReplayApart(deployment, tree, workload, options).run();
}

}  // namespace servecast::cluster
