#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "study/calibrate/replica.h"
#include "study/least_squares.h"

namespace servecast::study {

/// Finds the corrections under which simulated runs best match measured ones (docs/calibrate.md).
/// It remembers its simulations, so that later fits to the same runs cost less.
class CorrectionFitter {
 public:
  /// One point of one replica.
  struct Place {
    std::size_t replica = 0;
    std::size_t point = 0;
  };
  using Places = std::span<const Place>;

  /// The arguments must outlive it.
  CorrectionFitter(std::span<const Replica> replicas, int threads, const Progress& progress)
      : replicas_(replicas), threads_(threads), progress_(progress) {}

  timing::Corrections fit(Places places);
  /// What `predict` would report at each of `places`.
  std::vector<Latency> predict(const timing::Corrections& corrections, Places places);

 private:
  struct Guess;
  struct Slopes;

  std::vector<Latency> simulate_at(const timing::Corrections& corrections, Places places);
  Slopes slopes_at(const Guess& guess, Places places);
  RobustProblem problem_around(const Guess& guess, const Slopes& slopes, Places places);
  Guess refine(Guess guess, Slopes slopes, Places places);
  Latency with_front_end(Latency latency, const timing::Corrections& corrections,
                         Place place) const;

  std::span<const Replica> replicas_;
  int threads_;
  const Progress& progress_;
  /// By the corrections that a simulation depends on, then by replica; empty until simulated.
  std::map<Vector, std::vector<std::vector<Latency>>> simulated_;
};

}  // namespace servecast::study
