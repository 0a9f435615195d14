#include "routing/policies/linear_bandit.h"

#include <gtest/gtest.h>

#include <cmath>

namespace servecast::routing {
namespace {

// After n rewards r for the same x, with s = x.x, the posterior of the product has the mean
// r n s / (lambda + n s) and the variance s / (lambda + n s).
TEST(LinearBandit, SamplesThePosteriorOfARidgeRegression) {
  const LinearBandit::Features x = {1, 0, 2, 0, 0, 0, 0, 0, 2};
  LinearBandit bandit(2);
  for (int i = 0; i < 2; ++i) bandit.learn(x, 0.5, 1);
  RandomStream random(1, "test");
  const double mean = bandit.sample(x, 0, random);
  EXPECT_NEAR(mean, 0.5 * 18 / 20, 1e-12);
  constexpr int kDraws = 20'000;
  double squares = 0;
  for (int i = 0; i < kDraws; ++i) squares += std::pow(bandit.sample(x, 0.5, random) - mean, 2);
  EXPECT_NEAR(squares / kDraws, 0.25 * 9 / 20, 0.004);

  for (int i = 0; i < 200; ++i) bandit.learn(x, 1, 0.9);  // as if it had seen these ten
  EXPECT_NEAR(bandit.sample(x, 0, random), 90.0 / 92, 1e-6);
}

}  // namespace
}  // namespace servecast::routing
