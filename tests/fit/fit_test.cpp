#include <gmock/gmock.h>

#include <cmath>

#include "fit/fitter.h"
#include "fit/python_random.h"
#include "fit/source_files.h"
#include "study/least_squares.h"

namespace servecast::fit {
namespace {

const std::vector<Measurement>& pinned() {
  static const std::vector<Measurement> measurements = read_measurements(kPinnedFolder);
  return measurements;
}

/// A world in which GPUs are slower than the priors say.
timing::Constants slow_world() {
  timing::Constants constants = priors();
  constants.bandwidth_share *= 0.85;
  constants.bf16_share *= 0.8;
  constants.layer_floor_us *= 1.8;
  return constants;
}

/// The pinned benchmarks as measured in that world, each as often as a real deployment is.
std::vector<Measurement> synthetic_measurements() {
  std::vector<Measurement> measurements;
  for (Measurement measurement : pinned()) {
    measurement.measured = measurement.experiment.simulate(slow_world());
    measurements.insert(measurements.end(), 5, measurement);
  }
  return measurements;
}

bool is_not_large_dense(const Measurement& one) { return one.row.text("id") != "large-dense"; }

TEST(Pinned, PredictionsHaveNotMoved) {
  ASSERT_FALSE(pinned().empty());
  for (const auto& [row, experiment, expected] : pinned()) {
    SCOPED_TRACE(row.place + "; if the change is meant, run `fit_timing --pin`");
    const Latencies predicted = experiment.simulate(timing::Constants{});
    EXPECT_NEAR(predicted.ttft_ms, expected.ttft_ms, 0.1);
    EXPECT_NEAR(predicted.tpot_ms, expected.tpot_ms, 0.001);
  }
}

TEST(Surrogate, FollowsTheSimulatorToOtherConstants) {
  for (const Measurement& one : pinned()) {
    const Latencies guessed = Surrogate(one.experiment, priors()).predict(slow_world());
    const Latencies simulated = one.experiment.simulate(slow_world());
    EXPECT_NEAR(guessed.tpot_ms / simulated.tpot_ms, 1, 0.02) << one.row.place;
    EXPECT_NEAR(guessed.ttft_ms / simulated.ttft_ms, 1, 0.08) << one.row.place;
  }
}

TEST(Fitter, PredictsADeploymentThatItHasNotSeen) {
  const std::vector<Measurement> measurements = synthetic_measurements();
  const Measurement& unseen = *std::ranges::find_if_not(measurements, is_not_large_dense);
  const auto error_with = [&](const timing::Constants& constants) {
    return std::abs(unseen.experiment.simulate(constants).tpot_ms / unseen.measured.tpot_ms - 1);
  };
  EXPECT_GT(error_with(priors()), 0.1);
  EXPECT_LT(error_with(Fitter(measurements).fit(is_not_large_dense)), 0.03);
}

TEST(Fitter, LearnsNothingFromWhatIsLeftOut) {
  std::vector<Measurement> measurements = pinned();
  const double floor_us = Fitter(measurements).fit(is_not_large_dense).layer_floor_us;
  std::ranges::find_if_not(measurements, is_not_large_dense)->measured.tpot_ms *= 3;
  EXPECT_EQ(Fitter(measurements).fit(is_not_large_dense).layer_floor_us, floor_us);
}

TEST(Minimize, IsNotPulledFarByAnOutlier) {
  using study::Vector;
  const study::RobustProblem problem{
      .residuals = [](const Vector& x) { return Vector{x[0] - 1, x[0] - 1, x[0] - 1, x[0] - 100}; },
      .weights = {1, 1, 1, 1},
      .spreads = {100}};
  EXPECT_NEAR(minimize(problem, {0}).front(), 1, 0.05);
}

TEST(Score, ErrorsRankingAndIntervalsOfAWorkedExample) {
  std::vector<Measurement> runs(3, pinned().front());
  Comparisons comparisons;
  for (const auto& [measured, predicted] : {std::pair(10, 12.0), {20, 11.0}, {20, 20.0}}) {
    Measurement& run = runs[comparisons.size()];
    run.row.cells["deployment"] = std::to_string(comparisons.size());
    run.measured.tpot_ms = measured;
    comparisons.push_back({&run, {.tpot_ms = predicted}});
  }
  const Metric tpot = &Latencies::tpot_ms;
  EXPECT_NEAR(relative_error(comparisons, tpot).mean, (0.2 + 0.45) / 3, 1e-9);
  EXPECT_NEAR(relative_error(comparisons, tpot).median, 0.2, 1e-9);
  EXPECT_EQ(ranking(comparisons), 0.5);  // the last two tie
  EXPECT_NEAR(interval(comparisons, tpot).high, 0.2 + 0.8 * 20 / 11, 1e-9);
  EXPECT_NEAR(coverage(comparisons, tpot, {0.8, 1.2}), 2.0 / 3, 1e-9);
}

TEST(Table, ABadCellIsNamed) {
  const Row row{"runs.csv:7", {{"isl", "1k"}}};
  EXPECT_THAT([&] { row.count("isl"); },
              ::testing::ThrowsMessage<Error>(::testing::StartsWith("runs.csv:7: isl must be")));
}

TEST(PythonRandom, DrawsWhatPythonDraws) {
  PythonRandom random(0);
  EXPECT_EQ(random(), 0.8444218515250481);
  EXPECT_EQ(random(), 0.7579544029403025);
}

}  // namespace
}  // namespace servecast::fit
