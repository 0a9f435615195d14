#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "study/search/demand.h"
#include "study/search/space.h"

namespace servecast::study::search {

/// A candidate's steady state, worked out from the times of its passes. It only says what to run
/// first; the members that start with `most` or `least` are bounds, with room for its errors.
struct Estimate {
  double output_tok_s = 0;
  double good_tok_s = 0;
  double user_tok_s = 0;
  double ttft_ms = 0;
  double queue_ms = 0;    ///< of that
  double opening_ms = 0;  ///< the last TTFT of the burst with which a closed loop opens
  double tpot_ms = 0;
  double e2e_ms = 0;
  double utilization = 0;  ///< of an open loop: offered over what it can serve

  double most_rps = 0;
  double least_tpot_ms = 0;
  /// It would end the traffic with a queue that chance does not explain.
  bool is_swamped = false;
};

class Estimator {
 public:
  /// Measures the traffic, and times the passes of every shape.
  Estimator(const Space& space, Runner& runner);

  /// Of the knobs, only the load counts.
  Estimate estimate(const Point& point) const;
  const Demand& demand(const Point& point) const { return *demands_[point.branch]; }
  /// Of a closed loop; else 0.
  double slots(const Point& point) const { return demand(point).slots * load_factor(point); }
  /// The time to prefill the prompt at a percentile, or the mean one, on an idle worker.
  double idle_ttft_ms(const Point& point, double percentile) const;
  /// The time for each token of one request that is alone on a worker, at the mean context.
  double idle_tpot_ms(const Point& point) const;
  /// Roughly the fewest GPUs that keep up with the traffic.
  double gpus_for_load() const;

 private:
  /// Of one rank.
  struct Speed {
    double ranks = 1;
    double batch_limit = 1;
    double prefill_ms = 0;        ///< for which each request holds it up
    double least_prefill_ms = 0;  ///< with full batches and every possible cache hit
    double idle_ttft_ms = 0;
    mutable std::map<double, double> idle_at;  ///< the same by percentile, once asked for
    std::vector<double> batches;
    std::vector<double> steps_ms;  ///< for each of those, per token made

    double step_ms(double batch) const;
  };
  class Fleet;

  Speed time_shape(const Branch& branch, std::size_t pool, const Shape& shape,
                   const Demand& demand) const;
  /// The load of `point` over that at which its demand was measured.
  double load_factor(const Point& point) const;

  const Space& space_;
  std::deque<Demand> measured_;
  std::vector<const Demand*> demands_;                     // by branch
  std::vector<std::array<std::vector<Speed>, 2>> speeds_;  // by branch, pool and shape
  double measured_load_ = 1;
};

}  // namespace servecast::study::search
