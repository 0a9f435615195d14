// A fleet's cost is known before it runs, so the search bisects on cost. A fleet that is too small
// shows it early, and only those that hold through the short runs get a full one.
#include <algorithm>
#include <cmath>
#include <utility>

#include "study/search/methods.h"

namespace servecast::study::search {
namespace {

/// In traffic that does not change, an opening that misses by this factor settles it.
constexpr double kClearMiss = 1.25;
/// Runs of fleets that are nearly alike differ by up to this factor.
constexpr double kNoise = 1.05;
/// With fewer requests a glance is hardly shorter than a short run.
constexpr double kFewestForGlance = 1500;
constexpr double kGrowth = 1.35;
/// The merit of a candidate that holds.
constexpr double kHolds = 100;

struct Option {
  Point fleet;
  double cost = 0;
  double strain = 0;  // expected
  bool is_ruled_out = false;
  const Trial* trial = nullptr;  // the longest that it has had
  bool is_tuned = false;
};

/// It rises with how long a candidate lasted, and then with how nearly it held.
double merit_of(const Trial* trial) {
  if (!trial) return 0;
  if (trial->is_feasible()) return kHolds;
  return static_cast<int>(trial->length) + (1 / (1 + trial->verdict.strain));
}

class LeastFleet {
 public:
  LeastFleet(const Guide& guide, double rival_cost)
      : guide_(guide),
        rival_cost_(rival_cost),
        knobs_(guide.space.first_guess(guide.branches.front())) {
    guide.for_each_fleet([&](const Point& fleet, double candidates) {
      const Estimate estimate = guide.estimator.estimate(fleet);
      const bool is_out = guide.goal.rules_out(guide.estimator, fleet, estimate);
      if (is_out) guide.ruled_out += candidates;
      options_.push_back({fleet, guide.goal.cost(guide.space, fleet),
                          guide.goal.expected_strain(guide.estimator, fleet, estimate), is_out});
    });
    std::ranges::stable_sort(options_, {}, &Option::strain);
    has_time_for_glance_ =
        guide.estimator.demand(options_.front().fleet).requests >= kFewestForGlance;
  }

  void run() {
    grow();
    if (!best_) {
      show_nearest();
      return;
    }
    for (const Trial* before = nullptr; best_ != before;) {
      bisect();
      before = best_;
      try_all_cheaper();
      if (best_ == before && may_win()) show_next_smaller();
      failed_at_ = std::min(failed_at_, 0.8 * best_->cost);
    }
    if (may_win() && !guide_.is_tired()) try_options(pick(below_best(), best_->cost, 2));
  }

 private:
  using Options = std::vector<Option*>;

  Point point_of(const Option& option) const {
    Point point = option.fleet;
    point.knobs = knobs_;
    return point;
  }

  bool is_settled(const Trial& trial) const {
    if (trial.length == Length::kFull || trial.verdict.is_lost) return true;
    const double strain = trial.outcome.overload > 0 && !trial.verdict.is_feasible()
                              ? kInfinity
                              : trial.verdict.strain;
    const Demand& demand = guide_.estimator.demand(trial.point);
    const double clear = trial.length == Length::kGlance ? kClearMiss * kClearMiss : kClearMiss;
    return demand.is_steady ? strain > clear : is_foreseen_to_miss(trial);
  }

  /// The opening of a trace may be its hardest part, or its easiest. Candidates that missed in
  /// theirs, and had a full run all the same, show which.
  bool is_foreseen_to_miss(const Trial& trial) const {
    double least_ratio = kInfinity;
    for (const Trial* full : tried_in_full()) {
      const Trial* opening = guide_.trials.find(full->point, trial.length);
      if (opening == nullptr || opening->verdict.strain <= 1 || full->verdict.strain <= 0) continue;
      const double ratio = full->verdict.strain / opening->verdict.strain;
      const bool is_no_better = trial.verdict.strain * kNoise >= opening->verdict.strain;
      if (full->point.same_fleet(trial.point) && is_no_better && full->verdict.strain > kClearMiss)
        return true;
      least_ratio = std::min(least_ratio, ratio);
    }
    return least_ratio < kInfinity &&
           trial.verdict.strain * std::min(least_ratio, 1 / kClearMiss) > kClearMiss;
  }

  std::vector<const Trial*> tried_in_full() const {
    std::vector<const Trial*> fulls;
    for (const Trial& trial : guide_.trials.all())
      if (trial.length == Length::kFull) fulls.push_back(&trial);
    return fulls;
  }

  bool may_win() const { return best_->cost <= rival_cost_; }

  /// Runs each point for as long as it holds. Once one has held in full, dearer ones are let go.
  std::vector<const Trial*> escalate(std::span<const Point> points) {
    std::vector<const Trial*> results(points.size());
    std::vector<std::size_t> alive(points.size());
    for (std::size_t i = 0; i < alive.size(); ++i) alive[i] = i;
    const auto run = [&](std::span<const std::size_t> indexes, Length length) {
      std::vector<Point> batch;
      for (const std::size_t i : indexes) batch.push_back(points[i]);
      const std::vector<const Trial*> trials = guide_.trials.run(batch, length);
      for (std::size_t i = 0; i < trials.size(); ++i)
        if (trials[i]) results[indexes[i]] = keep(trials[i]);
    };
    for (const Length length : {Length::kGlance, Length::kShort}) {
      if (length == Length::kGlance && !has_time_for_glance_) continue;
      run(alive, length);
      std::erase_if(alive, [&](std::size_t i) { return !results[i] || is_settled(*results[i]); });
    }
    std::ranges::stable_sort(alive, {}, [&](std::size_t i) {
      return std::pair(results[i]->cost, results[i]->verdict.strain);
    });
    const std::size_t at_once = (guide_.round + 1) / 2;
    for (const Trial* before = best_; !alive.empty() && best_ == before;) {
      const auto count = static_cast<std::ptrdiff_t>(std::min(at_once, alive.size()));
      run(std::span(alive).first(count), Length::kFull);
      alive.erase(alive.begin(), alive.begin() + count);
      std::erase_if(alive, [&](std::size_t i) { return is_settled(*results[i]); });
    }
    return results;
  }

  const Trial* keep(const Trial* trial) {
    if (trial->is_feasible() && (best_ == nullptr || ranks_before(guide_.goal, *trial, *best_))) {
      best_ = trial;
      knobs_ = trial->point.knobs;
    }
    return trial;
  }

  void try_options(const Options& options) {
    std::vector<Point> points;
    points.reserve(options.size());
    for (const Option* option : options) points.push_back(point_of(*option));
    const std::vector<const Trial*> results = escalate(points);
    for (std::size_t i = 0; i < options.size(); ++i) {
      options[i]->trial = results[i];
      if (results[i] != nullptr && results[i]->length != Length::kFull && is_settled(*results[i]))
        hopeless_.push_back(results[i]);
    }
  }

  /// Between its pools. A larger fleet may span nodes, and so have a slower one.
  double link_speed(const Point& fleet) const {
    const std::vector<std::optional<model::Gpu>>& gpus =
        guide_.space.branches()[fleet.branch].specs.gpus;
    const std::optional<model::Gpu>& gpu = gpus.back();
    return gpus.size() > 1 && gpu ? gpu->link_gb_per_second(guide_.space.gpus(fleet)) : 0;
  }

  /// In an open loop, any prefill pool that keeps up gives the decode pool the same work.
  bool is_decode_too_slow(const Trial& trial) const {
    if (trial.point.replicas.back() == 0 || guide_.estimator.slots(trial.point) > 0) return false;
    const std::vector<Limit>& limits = guide_.goal.limits();
    for (std::size_t i = 0; i < trial.outcome.least_ms.size(); ++i)
      if (limits[i].latency == Limit::Latency::kTpot &&
          trial.outcome.least_ms[i] > kNoise * limits[i].bound_ms &&
          trial.outcome.metrics["rejected_requests"] == 0)
        return true;
    return false;
  }

  /// Whether a fleet failed early that had no fewer of the same workers, in the pools to blame.
  bool is_dominated(const Option& option) const {
    const Point& fleet = option.fleet;
    return std::ranges::any_of(hopeless_, [&](const Trial* trial) {
      const Point& failed = trial->point;
      const auto has_no_fewer = [&](std::size_t pool) {
        return failed.shapes.at(pool) == fleet.shapes.at(pool) &&
               failed.replicas.at(pool) >= fleet.replicas.at(pool);
      };
      return failed.branch == fleet.branch && has_no_fewer(1) && failed.knobs == knobs_ &&
             link_speed(failed) == link_speed(fleet) &&
             (has_no_fewer(0) || is_decode_too_slow(*trial));
    });
  }

  /// The likeliest untried options that cost over `low` and up to `high`, of different layouts.
  Options pick(double low, double high, std::size_t count) {
    Options picked;
    for (Option& option : options_) {
      if (picked.size() == count) break;
      const bool is_tried =
          option.trial != nullptr && (option.is_tuned || option.trial->point.knobs == knobs_);
      if (option.cost <= low || option.cost > high || option.is_ruled_out || is_tried) continue;
      const auto is_alike = [&](const Option* other) {
        return other->fleet.same_layouts(option.fleet);
      };
      if (std::ranges::none_of(picked, is_alike) && !is_dominated(option))
        picked.push_back(&option);
    }
    return picked;
  }

  /// Tunes the knobs of the option that came nearest, among those that cost up to `high` and missed
  /// by up to `most_strain`. Gives the factor by which that eased it; 0 if there was none.
  double tune_nearest(double high, double most_strain = kInfinity) {
    Option* nearest = nullptr;
    for (Option& option : options_)
      if (option.trial != nullptr && !option.is_tuned && option.cost <= high &&
          option.trial->verdict.strain <= most_strain &&
          (nearest == nullptr || merit_of(option.trial) > merit_of(nearest->trial)))
        nearest = &option;
    if (nearest == nullptr || guide_.is_tired()) return 0;
    nearest->is_tuned = true;
    const Rate rate = [&](std::span<const Point> points) {
      std::vector<double> merits;
      for (const Trial* trial : escalate(points)) merits.push_back(merit_of(trial));
      return merits;
    };
    const Trial* start = nearest->trial;
    const Point tuned = tune_knobs(guide_, start->point, rate, kHolds,
                                   [&](const Point&) { return start->idle_knobs; });
    nearest->trial = escalate({&tuned, 1}).front();
    if (!best_) knobs_ = tuned.knobs;
    const Trial* end = nearest->trial;
    if (end == nullptr || end->length != start->length) return kInfinity;
    return std::max(1.0, start->verdict.strain / end->verdict.strain);
  }

  /// From where the estimates put the answer, upwards until a fleet holds.
  void grow() {
    double cost = kInfinity;
    double dearest = 0;
    double easy = 0;
    for (const Option& option : options_) {
      if (option.is_ruled_out) continue;
      if (easy == 0) easy = std::max(1.0, 1.2 * option.strain);
      if (option.strain <= easy) cost = std::min(cost, option.cost);
      dearest = std::max(dearest, option.cost);
    }
    for (int step = 0; best_ == nullptr && failed_at_ < dearest; ++step, cost *= kGrowth) {
      if (guide_.is_tired()) cost = dearest;
      try_options(pick(failed_at_, cost, guide_.round));
      if (best_ == nullptr && (step % 2 == 1 || cost >= dearest)) tune_nearest(cost);
      if (!best_) failed_at_ = cost;
    }
    for (int round = 0; round < 4 && best_ == nullptr && !guide_.is_tired(); ++round) {
      try_options(pick(0, dearest, guide_.round));
      if (!best_) tune_nearest(dearest);
    }
  }

  double below_best() const { return std::nextafter(best_->cost, 0.0); }

  void bisect() {
    if (failed_at_ == 0 || failed_at_ >= best_->cost) failed_at_ = 0.7 * best_->cost;
    while (best_->cost > 1.1 * failed_at_ && !guide_.is_tired()) {
      const double middle = (failed_at_ + best_->cost) / 2;
      const Trial* before = best_;
      try_options(pick(failed_at_, middle, guide_.round));
      if (best_ == before) failed_at_ = middle;
    }
  }

  /// Until one holds, or those that are left are unlikely to.
  void try_all_cheaper() {
    const double cost = best_->cost;
    const double most_work = (guide_.trials.work() + guide_.most_work) / 2;
    constexpr int kMostRounds = 12;
    for (int round = 0; round < kMostRounds && best_->cost == cost; ++round) {
      const Options options = pick(0, below_best(), guide_.round);
      if (options.empty() || (round > 0 && guide_.trials.work() > most_work)) break;
      try_options(options);
      const auto is_far_off = [](const Option* option) {
        return option->trial == nullptr || option->trial->verdict.strain > kClearMiss * kClearMiss;
      };
      if (std::ranges::all_of(options, is_far_off)) break;
    }
    // What tuning did for the nearest, it may do for the next.
    constexpr int kMostTuned = 3;
    double gain = 0;
    for (int tuned = 0; tuned < kMostTuned && best_->cost == cost; ++tuned) {
      const double high = std::min(below_best(), rival_cost_);
      gain = std::max(gain, tune_nearest(high, tuned == 0 ? kInfinity : gain * kClearMiss));
    }
  }

  /// A full run of the cheaper fleet that came nearest, or else the likeliest, to say what it
  /// misses.
  void show_next_smaller() {
    const Option* next = nullptr;
    const auto strain = [](const Option& option) {
      return option.trial ? option.trial->verdict.strain : kInfinity;
    };
    for (const Option& option : options_)
      if (option.cost < best_->cost && (next == nullptr || strain(option) < strain(*next)))
        next = &option;
    if (next) run_in_full(*next);
  }

  void show_nearest() {
    const auto nearest = std::ranges::max_element(
        options_, {}, [](const Option& option) { return merit_of(option.trial); });
    run_in_full(*nearest);
    run_in_full(options_.front());
  }

  void run_in_full(const Option& option) {
    const Point point = option.trial ? option.trial->point : point_of(option);
    if (const Trial* trial = guide_.trials.run(point, Length::kFull)) keep(trial);
  }

  const Guide& guide_;
  double rival_cost_;            // of the best of earlier groups
  std::vector<Option> options_;  // the likeliest first
  std::vector<std::uint32_t> knobs_;
  std::vector<const Trial*> hopeless_;
  bool has_time_for_glance_ = true;
  const Trial* best_ = nullptr;
  double failed_at_ = 0;  // a cost at which the likeliest fleets have failed
};

}  // namespace

double expected_least_fleet(const Guide& guide) {
  double cost = kInfinity;
  guide.for_each_fleet([&](const Point& fleet, double) {
    const double own = guide.goal.cost(guide.space, fleet);
    if (own < cost &&
        guide.goal.expected_strain(guide.estimator, fleet, guide.estimator.estimate(fleet)) <= 1)
      cost = own;
  });
  return 1 / cost;
}

void find_least_fleet(const Guide& guide, double rival) {
  // A worth is one over a cost, and equal costs must compare equal.
  LeastFleet(guide, rival > 0 ? (1 + 1e-12) / rival : kInfinity).run();
}

}  // namespace servecast::study::search
