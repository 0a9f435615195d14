#include <algorithm>
#include <bit>
#include <map>
#include <utility>
#include <vector>

#include "study/search/methods.h"

namespace servecast::study::search {
namespace {

/// A fleet whose expected strain is over so many times the least will not come nearest.
constexpr double kWorthARun = 1.15;

struct Rung {
  Point point;
  double strain = kInfinity;  // expected
};

/// The full run of a group that came nearest; null if none had a finite strain.
const Trial* least_strained(const Guide& guide) {
  const Trial* least = nullptr;
  for (const Trial& trial : guide.trials.all())
    if (trial.length == Length::kFull &&
        std::ranges::count(guide.branches, trial.point.branch) > 0 &&
        trial.verdict.strain < (least ? least->verdict.strain : kInfinity))
      least = &trial;
  return least;
}

/// The likeliest fleet of 1 GPU, of 2, of 3 or 4, of 5 to 8 and so on.
std::map<unsigned, Rung> ladder_of(const Guide& guide, const Trial& nearest) {
  std::map<unsigned, Rung> ladder;
  guide.for_each_fleet([&](Point point, double) {
    point.knobs = nearest.point.knobs;
    const double strain =
        guide.goal.expected_strain(guide.estimator, point, guide.estimator.estimate(point));
    Rung& rung = ladder[std::bit_ceil<unsigned>(guide.space.gpus(point))];
    if (strain < rung.strain) rung = {std::move(point), strain};
  });
  return ladder;
}

}  // namespace

void try_smaller_fleets(std::span<const Guide* const> guides) {
  std::multimap<unsigned, Rung> rungs;
  double least = kInfinity;
  for (const Guide* guide : guides)
    if (const Trial* nearest = least_strained(*guide)) rungs.merge(ladder_of(*guide, *nearest));
  for (const auto& [gpus, rung] : rungs) least = std::min(least, rung.strain);
  if (least == kInfinity) return;
  // The smallest come first, as `optimizer.max_trials` may leave room for only a few.
  std::vector<Point> points;
  for (const auto& [gpus, rung] : rungs)
    if (rung.strain <= kWorthARun * least) points.push_back(rung.point);
  guides.front()->trials.run(points, Length::kFull);
}

}  // namespace servecast::study::search
