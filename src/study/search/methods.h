#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "study/search/trials.h"

/// The ways to go through a space. Each leaves what it found in `Trials`.
namespace servecast::study::search {

/// An exhaustive search keeps the results of so many candidates.
inline constexpr std::size_t kMostKept = 1000;

void search_exhaustively(const Space& space, Trials& trials);
void search_randomly(const Space& space, const Goal& goal, Trials& trials);

/// What a guided search of one group of branches works with.
struct Guide {
  const Space& space;
  const Goal& goal;
  const Estimator& estimator;
  Trials& trials;
  std::vector<std::uint32_t> branches{};  ///< of one mode and one hardware
  double most_work = 0;                   ///< `Trials::work` at which it stops looking further
  std::size_t round = 4;                  ///< candidates to run at once
  /// It adds to this the candidates that bounds rule out.
  double& ruled_out;

  bool is_tired() const { return trials.work() >= most_work || trials.full_runs_left() <= 0; }
  /// Visits each fleet, with how many candidates it stands for.
  void for_each_fleet(const std::function<void(const Point&, double candidates)>& visit) const;
};

struct GuidedSearch {
  double ruled_out = 0;  ///< candidates, by bounds
  /// A branch of each group that used up its share of `optimizer.max_trials`.
  std::vector<std::uint32_t> capped;
};

/// Searches each mode and hardware in turn.
GuidedSearch search_guided(const Space& space, const Goal& goal, const Estimator& estimator,
                           Trials& trials);

/// For a goal that sizes a fleet, and for any other. `rival` is the best worth of earlier groups.
void find_least_fleet(const Guide& guide, double rival);
void find_best_score(const Guide& guide, double rival);
/// The best worth that estimates promise, likewise.
double expected_least_fleet(const Guide& guide);
double expected_best(const Guide& guide);

/// When nothing holds: runs the likeliest fleet at the most GPUs, at half as many and so on, since
/// a smaller one often comes as near.
void try_smaller_fleets(std::span<const Guide* const> guides);

/// Runs points, and gives a merit for each: higher is better.
using Rate = std::function<std::vector<double>(std::span<const Point> points)>;

/// Changes one knob after another for as long as that raises the merit, or until it is `enough`.
/// `idle` are the knobs to leave alone.
Point tune_knobs(const Guide& guide, Point point, const Rate& rate, double enough,
                 const std::function<std::vector<std::uint32_t>(const Point&)>& idle);

}  // namespace servecast::study::search
