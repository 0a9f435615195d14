#include "scaling/predictor.h"

#include <gtest/gtest.h>

#include <vector>

namespace servecast::scaling {
namespace {

using config::LoadPredictor;

double forecast(const config::Planner& keys, const std::vector<double>& series) {
  Predictor predictor(keys);
  for (const double value : series) predictor.add(value);
  return predictor.next();
}

TEST(Predictors, RepeatTheLastValueUntilFivePointsAfterLeadingZeros) {
  for (const LoadPredictor kind : {LoadPredictor::kKalman, LoadPredictor::kArima}) {
    EXPECT_EQ(forecast({.load_predictor = kind}, {}), 0);
    EXPECT_EQ(forecast({.load_predictor = kind}, {0, 0, 10, 20, 30, 40}), 40);
    EXPECT_NEAR(forecast({.load_predictor = kind}, {0, 0, 10, 20, 30, 40, 50}), 60, 0.5);
    EXPECT_EQ(forecast({.load_predictor = kind}, {50, 40, 30, 20, 10, 0}), 0);
  }
  EXPECT_EQ(forecast({.load_predictor = LoadPredictor::kConstant}, {1, 2, 3, 4, 5, 6}), 6);
}

// After one step P is [[2001, 1000], [1000, 1000.1]], so the gains are 2001 and 1000 over 2011.
TEST(Predictors, KalmanWeighsASurpriseByItsVariances) {
  EXPECT_NEAR(forecast({.load_predictor = LoadPredictor::kKalman, .kalman_min_points = 2}, {5, 15}),
              5 + 10 * 3001.0 / 2011, 1e-9);
}

TEST(Predictors, AutoregressionFindsACycleAndSmoothsNoise) {
  EXPECT_NEAR(forecast({}, {10, 50, 90, 10, 50, 90, 10, 50, 90, 10, 50, 90, 10, 50}), 90, 1e-6);
  EXPECT_NEAR(forecast({}, {7, 7, 7, 7, 7, 7, 7, 7}), 7, 1e-9);
  EXPECT_NEAR(forecast({}, {100, 104, 97, 95, 103, 101, 96, 105, 102, 98, 99, 110}), 100, 6);
}

TEST(Predictors, TheLogarithmTurnsGrowthIntoATrend) {
  EXPECT_NEAR(forecast({.load_predictor_log1p = true}, {15, 23, 35, 53, 80}), 120.5, 1e-6);
}

TEST(Predictors, ProphetForgetsWhatIsOutsideItsWindow) {
  const config::Planner keys{.load_predictor = LoadPredictor::kProphet, .prophet_window_size = 5};
  EXPECT_NEAR(forecast(keys, {900, 3, 500, 1, 2, 3, 4, 5}), 6, 1e-9);
}

}  // namespace
}  // namespace servecast::scaling
