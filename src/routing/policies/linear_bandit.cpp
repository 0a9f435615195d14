#include "routing/policies/linear_bandit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "workload/draws.h"

namespace servecast::routing {
namespace {

double dot(const LinearBandit::Features& a, const LinearBandit::Features& b, std::size_t count) {
  return std::inner_product(a.begin(), a.begin() + count, b.begin(), 0.0);
}

}  // namespace

LinearBandit::LinearBandit(double lambda) : lambda_(lambda) {
  for (std::size_t i = 0; i < kFeatures; ++i) precision_[i][i] = lambda;
  factor();
}

// The product is itself normal, so one draw does for all the weights.
double LinearBandit::sample(const Features& x, double noise, RandomStream& random) const {
  const Features white = whiten(x);
  return dot(white, white_moments_, kFeatures) +
         noise * std::sqrt(dot(white, white, kFeatures)) * workload::standard_normal(random);
}

void LinearBandit::learn(const Features& x, double reward, double keep) {
  for (std::size_t i = 0; i < kFeatures; ++i) {
    for (std::size_t j = 0; j <= i; ++j) precision_[i][j] = keep * precision_[i][j] + x[i] * x[j];
    precision_[i][i] += (1 - keep) * lambda_;
    moments_[i] = keep * moments_[i] + reward * x[i];
  }
  factor();
}

// No pivot is below the prior's precision, but for rounding.
void LinearBandit::factor() {
  for (std::size_t i = 0; i < kFeatures; ++i) {
    for (std::size_t j = 0; j < i; ++j)
      root_[i][j] = (precision_[i][j] - dot(root_[i], root_[j], j)) / root_[j][j];
    root_[i][i] = std::sqrt(std::max(lambda_, precision_[i][i] - dot(root_[i], root_[i], i)));
  }
  white_moments_ = whiten(moments_);
}

LinearBandit::Features LinearBandit::whiten(const Features& x) const {
  Features white{};
  for (std::size_t i = 0; i < kFeatures; ++i)
    white[i] = (x[i] - dot(root_[i], white, i)) / root_[i][i];
  return white;
}

}  // namespace servecast::routing
