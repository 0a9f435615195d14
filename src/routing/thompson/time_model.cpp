#include "routing/thompson/time_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "workload/draws.h"

namespace servecast::routing::thompson {
namespace {

double dot(const Terms& left, const Terms& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

/// Student's t with 3 degrees of freedom, up to a constant, so that one outlier proves little.
double likelihood(double error, double variance) {
  const double tail = 1 + error * error / (3 * variance);
  return 1 / (tail * tail * std::sqrt(variance));
}

}  // namespace

void Regression::learn(const Terms& terms, double outcome, double size) {
  constexpr double kKeep = 1 - 1.0 / 1024;
  constexpr double kGuessWeight = 0.05;  // in outcomes
  constexpr int kSweeps = 3;

  const double weight = 1 / (size * size);
  double guessed = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    for (std::size_t j = 0; j < terms.size(); ++j)
      products_[i][j] = kKeep * products_[i][j] + weight * terms[i] * terms[j];
    moments_[i] = kKeep * moments_[i] + weight * terms[i] * outcome;
    guessed += guess_[i] * dot(products_[i], guess_);
  }
  const double scale = dot(moments_, guess_) / guessed;
  if (!(scale > 0)) return;

  // Coordinate descent goes on from where the last outcome left it.
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (guess_[i] == 0) continue;
      const double prior = scale * guess_[i];
      const double pull = kGuessWeight / (prior * prior);
      const double slope = moments_[i] - dot(products_[i], weights_) + pull * (prior - weights_[i]);
      weights_[i] = std::max(0.0, weights_[i] + slope / (products_[i][i] + pull));
    }
  }
}

void Pace::learn(double surprise, double noise) {
  const double if_odd = odd_ * likelihood(surprise - mean_, variance_ + noise);
  odd_ = if_odd / (if_odd + (1 - odd_) * likelihood(surprise, noise));
  const double gain = variance_ / (variance_ + noise);
  mean_ += gain * (surprise - mean_);
  variance_ *= 1 - gain;
}

void Pace::age() {
  constexpr double kChange = 1e-3;  // the chance of becoming typical, and that of a new odd pace
  constexpr double kDrift = 1e-3;

  const double kept = odd_ * (1 - 2 * kChange);
  odd_ = kept + kChange;
  const double share = kept / odd_;
  const double square = share * (variance_ + kDrift + mean_ * mean_) + (1 - share) * kSpread;
  mean_ *= share;
  variance_ = square - mean_ * mean_;
}

double Pace::draw(double luck, RandomStream& random) const {
  return luck < odd_ ? mean_ + std::sqrt(variance_) * workload::standard_normal(random) : 0;
}

void TimeModel::learn(const Terms& terms, double ms, Pace& pace) {
  // No sum of terms is closer than this to a real engine, and its errors come in runs.
  constexpr double kLeastNoise = 0.15 * 0.15;
  // Before so many outcomes, a surprise says more of the guess than of the target.
  constexpr double kFirstOutcomes = 4;

  const double expected_ms = typical_.predict(terms);
  if (ms <= 0 || expected_ms <= 0) return;
  outcomes_ = std::min(outcomes_ + 1, RecentMean::kRecent);
  if (outcomes_ > kFirstOutcomes) {
    const double surprise = std::log(ms / expected_ms);
    pace.learn(surprise, std::max(noise_, kLeastNoise));
    const double error = surprise - pace.mean();
    noise_ += (std::min(error * error, 9 * (noise_ + kLeastNoise)) - noise_) / outcomes_;
    mean_pace_ += (pace.mean() - mean_pace_) / outcomes_;
  }
  // What all targets share belongs in the weights.
  const double typical_ms = ms * std::exp(mean_pace_ - pace.mean());
  typical_.learn(terms, typical_ms, outcomes_ > 1 ? std::max(typical_ms, expected_ms) : typical_ms);
}

}  // namespace servecast::routing::thompson
