#include "study/search/prospects.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace servecast::study::search {
namespace {

constexpr std::uint32_t kMostLoads = 64;

/// One that misses a limit is worth less the more it misses by, which leads towards those that
/// hold.
Worth discounted(Worth worth, double strain, double steepness) {
  const double factor = strain <= 1 ? 1 : std::pow(strain, -steepness);
  return {worth.first * factor, worth.second * factor};
}

}  // namespace

std::vector<Prospect> list_prospects(const Guide& guide) {
  const Question& question = guide.space.question();
  const std::uint32_t loads = question.has_load_knob ? question.knobs.front().domain.size() : 1;
  const std::uint32_t stride = ((loads - 1) / kMostLoads) + 1;
  const std::uint32_t tried_loads = ((loads - 1) / stride) + 1;
  std::vector<Prospect> prospects;
  guide.for_each_fleet([&](Point point, double candidates) {
    const int gpus = guide.space.gpus(point);
    point.knobs.resize(question.has_load_knob ? 1 : 0);
    for (std::uint32_t load = 0; load < loads; load += stride) {
      if (question.has_load_knob) point.knobs.front() = load;
      const Estimate estimate = guide.estimator.estimate(point);
      Prospect prospect{point, guide.goal.expected_worth(estimate, gpus)};
      prospect.candidates = candidates / tried_loads;
      prospect.most_worth =
          guide.goal.most_worth(estimate, guide.estimator.demand(point), gpus).value_or(kInfinity);
      if (guide.goal.has_constraints()) {
        const double strain = guide.goal.expected_strain(guide.estimator, point, estimate);
        prospect.expected = discounted(prospect.expected, strain / 1.1, 6);
      }
      if (guide.goal.rules_out(guide.estimator, point, estimate)) {
        prospect.most_worth = 0;
        prospect.expected = discounted(prospect.expected, 10, 6);
      }
      prospects.push_back(std::move(prospect));
    }
  });
  return prospects;
}

double expected_best(const Guide& guide) {
  double best = 0;
  for (const Prospect& prospect : list_prospects(guide))
    best = std::max(best, prospect.expected.first);
  return best;
}

Worth worth_of(const Trial& trial) {
  const Verdict& verdict = trial.verdict;
  if (verdict.is_feasible()) return verdict.worth;
  const bool is_certain = verdict.is_lost || trial.length == Length::kFull;
  return discounted(verdict.worth, verdict.strain * (is_certain ? 1.2 : 1), 4);
}

void Bias::learn(Worth expected, Worth found) {
  if (expected.first <= 0 || found.first <= 0) return;
  ratios_.push_back({found.first / expected.first, found.second / expected.second});
  const auto high = [&](double Worth::* axis) {
    std::ranges::sort(ratios_, std::greater{}, axis);
    return std::min(ratios_[ratios_.size() / 8].*axis, 2.0);
  };
  factor_ = {high(&Worth::first), high(&Worth::second)};
}

}  // namespace servecast::study::search
