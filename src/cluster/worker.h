#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/instant.h"
#include "cluster/observer.h"
#include "cluster/survey.h"
#include "engine/scheduler.h"
#include "kv/tiers/tiers.h"

namespace servecast::cluster {

class CacheFeed;

/// The GPUs of one model replica. Its ranks plan their passes together, and a pass ends with the
/// slowest. It keeps as many passes in flight as overlap or its pipeline allows, and plans only
/// when one ends or none is left.
///
/// While nothing but steady decoding lies ahead, it does not stop at the ends of passes. Such a
/// stretch is settled when it ends, or when `cut` is called before touching a rank.
class Worker {
 public:
  /// It is not up yet. `feed` is null unless a router listens to its caches.
  Worker(const PoolSettings& settings, std::uint32_t index, Observer& observer, CacheFeed* feed);

  bool is_up() const { return !schedulers_.empty(); }
  /// Gives it engines and empty caches.
  void start(const PoolSettings& settings, engine::Surroundings around, kv::Tiers& tiers);
  /// Takes them away, after a `cut`, and adds the requests that they had to `casualties`.
  void stop(Time now, std::vector<engine::Casualty>& casualties);
  /// For the passes that it plans from now on. Any stretch has been cut.
  void set_slowdown(double factor);
  /// It has neither requests nor passes.
  bool is_empty() const;
  /// The oldest pass in flight, if any. Any stretch has been cut.
  const engine::Pass* pass_under_way(std::size_t dp_rank) {
    return has_passes() ? &flight(0).passes[dp_rank] : nullptr;
  }
  std::int64_t passes_planned() const { return group_.pass; }

  std::size_t rank_count() const { return ranks_.size(); }
  engine::Scheduler& scheduler(std::size_t dp_rank) { return *schedulers_[dp_rank]; }
  const Rank& rank(std::size_t dp_rank) const { return ranks_[dp_rank]; }

  /// The rank with the fewest requests; of several, the first from `start` on.
  std::uint16_t least_loaded_rank(std::uint16_t start) const;

  /// Queues `request` on a rank.
  void submit(std::size_t dp_rank, const workload::Request& request);
  /// Sends a client the token that a prefill rank made for it.
  void forward_token(std::size_t dp_rank, workload::RequestId id, Time now);
  /// When clients have all that a rank has sent by `now`.
  Time received_at(std::size_t dp_rank, Time now) const {
    return detokenizers_.empty() ? now : std::max(now, coarse(detokenizers_[dp_rank].done_at()));
  }

  bool has_passes() const { return in_flight_ > 0; }
  /// When `complete` is due.
  Time next_event() const;

  void plan(Time now);
  /// Ends the oldest pass in flight. The result has a pass for each rank, and lasts until `plan`.
  std::span<const engine::Pass> complete();
  /// Settles the passes of a stretch that end before `horizon`, and stops at the next. False if
  /// there is no stretch.
  bool cut(Time horizon);
  /// Brings the schedulers up to `at`, which is before `next_event` and no later than the next cut.
  /// The stretch stays whole; the result is its part so far.
  Stretch catch_up(Time at);
  /// Has its ranks publish the KV events of the passes that a stretch has ended by now. Returns
  /// when that may next publish more.
  Time publish(const Instant& instant);
  /// Adds its ranks as they are once all has happened that does at `at`.
  void survey(Time at, WorkerState state, PoolSurvey& pool, std::vector<HostSurvey>& hosts);

 private:
  static constexpr std::int64_t kFullSpeed = 1000;

  struct Flight {
    std::vector<engine::Pass> passes;  // by rank
    FineTime end;
    bool quiet = false;
  };

  /// The `age`-th oldest in flight, or the next to be planned.
  Flight& flight(std::size_t age) {
    const std::size_t at = oldest_ + age;
    return flights_[at < flights_.size() ? at : at - flights_.size()];
  }
  bool has_work() const;
  bool plan_one(Time now);
  FineDuration duration(Flight& flight);
  FineDuration slowed(FineDuration time) const {
    return slowdown_ == kFullSpeed ? time : time * slowdown_ / kFullSpeed;
  }
  FineTime launch(Flight& flight, Time now);
  void begin_stretch();
  timing::Ramp slowest_ramp(const Flight& flight);
  void publish_at(Time at);
  void skip_to(std::int64_t passes);
  void settle(std::int64_t passes);
  void report_stretch(std::size_t dp_rank, std::int64_t outputs);

  std::vector<std::unique_ptr<engine::Scheduler>> schedulers_;
  std::vector<Rank> ranks_;
  std::unique_ptr<timing::PassTimer> timer_;
  std::vector<VisionTower> towers_;        // by rank, if any
  std::vector<Detokenizer> detokenizers_;  // likewise
  Observer& observer_;
  CacheFeed* feed_;
  engine::Group group_;
  bool ranks_confer_ = false;
  std::int64_t slowdown_ = kFullSpeed;
  std::int64_t retimed_at_ = 0;                               // the first pass planned with that
  std::vector<std::optional<engine::Lookups>> past_lookups_;  // by rank: of engines that are gone

  std::vector<Flight> flights_;  // a ring
  std::size_t oldest_ = 0;
  std::size_t in_flight_ = 0;
  std::vector<FineTime> stage_free_;  // by pipeline stage

  /// It begins with the oldest pass in flight; `passes` counts the ends that are skipped.
  Stretch stretch_;
  std::int64_t caught_up_ = 0;  // of those, the ones that the schedulers have skipped already
  std::vector<timing::Ramp> ramps_;
};

}  // namespace servecast::cluster
