#include "study/search/misses.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace servecast::study {
namespace {

/// Twice the cost must cut the excess over the limits by a tenth, to count as nearer.
constexpr double kWeightOfCost = 0.15;

/// Keeps only those for which `is_preferred` holds, if there are any.
template <typename Predicate>
void prefer(std::vector<const Candidate*>& misses, Predicate is_preferred) {
  if (std::ranges::any_of(misses, is_preferred))
    std::erase_if(misses, [&](const Candidate* miss) { return !is_preferred(miss); });
}

const Candidate* cheapest_of_nearest(std::vector<const Candidate*> misses) {
  if (misses.empty()) return nullptr;
  prefer(misses, [](const Candidate* miss) { return !miss->outcome.summary.empty(); });
  return std::ranges::min(misses, {}, [](const Candidate* miss) {
    return std::pair((miss->strain - 1) * std::pow(miss->cost, kWeightOfCost), miss->cost);
  });
}

}  // namespace

const Candidate* nearest_miss(const Recommendation& recommendation, const ModeOnHardware* kind) {
  std::vector<const Candidate*> misses;
  for (const Candidate& candidate : recommendation.candidates)
    if (!candidate.is_feasible() && (kind == nullptr || kind->has(candidate)))
      misses.push_back(&candidate);
  return cheapest_of_nearest(std::move(misses));
}

const Candidate* next_smaller(const Recommendation& recommendation) {
  if (!recommendation.sizes_fleet || recommendation.is_elastic) return nullptr;
  std::vector<const Candidate*> misses;
  for (const Candidate& candidate : recommendation.candidates)
    if (candidate.cost < recommendation.best().cost && candidate.status == "infeasible")
      misses.push_back(&candidate);
  // One that held until its longer run came nearer than any that did not, whatever it reached then.
  prefer(misses,
         [](const Candidate* miss) { return miss->lasting.status == Outcome::Status::kDone; });
  return cheapest_of_nearest(std::move(misses));
}

}  // namespace servecast::study
