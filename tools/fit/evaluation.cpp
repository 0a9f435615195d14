#include "fit/evaluation.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>

#include "fit/fitter.h"

namespace servecast::fit {
namespace {

constexpr std::size_t kDeploymentFolds = 5;
constexpr std::size_t kOneFoldEach = SIZE_MAX;

/// Deals the values of `column` to at most `max_folds` folds, in alphabetical order.
std::vector<Trains> folds_by(std::span<const Measurement> measurements, const std::string& column,
                             std::size_t max_folds) {
  std::map<std::string, std::size_t> fold_of;
  for (const Measurement& measurement : measurements) fold_of[measurement.row.text(column)] = 0;
  if (fold_of.size() < 2) fail_run("cross-validation needs two values of {} or more", column);
  std::size_t dealt = 0;
  for (auto& [value, fold] : fold_of) fold = dealt++ % max_folds;
  std::vector<Trains> folds(std::min(dealt, max_folds));
  for (std::size_t fold = 0; fold < folds.size(); ++fold)
    folds[fold] = [=](const Measurement& one) { return fold_of.at(one.row.text(column)) != fold; };
  return folds;
}

Comparisons cross_validate(const Fitter& fitter, std::span<const Measurement> measurements,
                           const std::vector<Trains>& folds) {
  Comparisons comparisons;
  for (const Trains& trains : folds) {
    const timing::Constants constants = fitter.fit(trains);
    for (const Measurement& measurement : measurements) {
      if (!trains(measurement))
        comparisons.push_back({&measurement, measurement.experiment.simulate(constants)});
    }
  }
  return comparisons;
}

timing::Constants rounded(timing::Constants constants) {
  for (const timing::NamedConstant& constant : timing::kNamedConstants)
    constants.*constant.member = std::stod(fmt::format("{:.3g}", constants.*constant.member));
  return constants;
}

}  // namespace

constexpr std::array<Band, 3> kBands{
    Band{"TPOT", "kMeanTpotInterval", &Latencies::tpot_ms,
         [](const Measurement& /*any*/) { return true; }},
    Band{"TTFT, aggregated", "kAggregatedTtftInterval", &Latencies::ttft_ms,
         [](const Measurement& one) { return !one.experiment.disaggregated(); }},
    Band{"TTFT, disaggregated", "kDisaggregatedTtftInterval", &Latencies::ttft_ms,
         [](const Measurement& one) { return one.experiment.disaggregated(); }}};

std::vector<Trains> deployment_folds(std::span<const Measurement> measurements) {
  return folds_by(measurements, "deployment", kDeploymentFolds);
}

Evaluation evaluate(std::span<const Measurement> measurements) {
  const Fitter fitter(measurements);
  Evaluation result{rounded(fitter.fit([](const Measurement& /*any*/) { return true; }))};
  std::future<void> other_half = std::async(std::launch::async, [&] {
    result.by_family =
        cross_validate(fitter, measurements, folds_by(measurements, "family", kOneFoldEach));
    result.by_gpu =
        cross_validate(fitter, measurements, folds_by(measurements, "hardware", kOneFoldEach));
  });
  result.by_deployment = cross_validate(fitter, measurements, deployment_folds(measurements));
  for (const Measurement& measurement : measurements)
    result.in_sample.push_back({&measurement, measurement.experiment.simulate(result.constants)});
  other_half.get();
  return result;
}

Comparisons read_predictions(const std::string& path, std::span<const Measurement> measurements) {
  Comparisons comparisons;
  for (const Row& row : read_table(path)) {
    const auto same = std::ranges::find_if(
        measurements, [&](const Measurement& one) { return one.row.text("id") == row.text("id"); });
    if (same != measurements.end() && !row.text("tpot_ms").empty())
      comparisons.push_back({&*same, {row.positive("ttft_ms"), row.positive("tpot_ms")}});
  }
  return comparisons;
}

}  // namespace servecast::fit
