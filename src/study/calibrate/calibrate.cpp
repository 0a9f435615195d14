#include "study/calibrate/calibrate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/spelling.h"
#include "config/field.h"
#include "study/calibrate/apply.h"
#include "study/calibrate/fitter.h"
#include "study/calibrate/record.h"
#include "study/cautions.h"

namespace servecast::study {
namespace {

using Place = CorrectionFitter::Place;

constexpr std::size_t kMostFolds = 5;
/// Logs are cut into about this many points in all.
constexpr std::size_t kLogPoints = 12;
/// The half-widths, as logarithms, that held 80% of public runs after a calibration on three
/// others. They count for as much as `kUsualRuns` of the user's own.
constexpr Latency kUsualHalfWidth = {0.32, 0.09};
constexpr double kUsualRuns = 3;
/// The 80th percentile of an error's size over its mean, for normal and Laplace errors alike.
constexpr double kHalfWidthPerError = 1.6;
/// Beyond these factors from the estimate, a latency is in another unit or of another deployment.
constexpr double kFastestBelieved = 10;
constexpr double kSlowestBelieved = 100;

/// Takes from the configuration what concerns the results, and not the deployment.
ResultOptions take_options(config::Value& root, model::Remarks& remarks) {
  ResultOptions options;
  if (const config::Value* skips = root.find_path("traffic.source.skip_bad_rows"))
    options.skip_bad_rows = skips->as_bool().value_or(false);
  if (const config::Value* unit = root.find_path("traffic.source.time_unit")) {
    const std::vector<std::string_view> names = config::split(kTimeUnitNames);
    const auto name = std::ranges::find(names, unit->text);
    if (name == names.end())
      fail_usage("{}the unit must be one of: {}", unit->place.prefix(), kTimeUnitNames);
    options.time_unit = static_cast<TimeUnit>(name - names.begin());
  }
  if (root.find_path("traffic.source.paths") != nullptr)
    remarks.notes.emplace_back(
        "The traffic is that of the results, not the configuration's trace.");
  if (root.find_path("engine.calibration") != nullptr) {
    root.find("engine")->erase("calibration");
    remarks.notes.emplace_back("The fit starts afresh, without the configuration's calibration.");
  }
  return options;
}

/// Refuses a bad configuration before any result is read.
config::Scenario check_deployment(config::Document document) {
  document.root.erase("traffic");
  document.traffic_is_whole = false;
  config::Scenario scenario = config::read_scenario(std::move(document));
  for (const config::Worker& worker : scenario.engine.workers)
    if (worker.timing.type != config::TimingType::kDefault)
      fail_usage("{} must be default: only estimated times can be calibrated",
                 scenario.where(worker.key("timing.type")));
  return scenario;
}

void check_labels(const std::vector<MeasuredRun>& runs, const config::Engine& engine,
                  model::Remarks& remarks) {
  std::map<std::string, std::pair<std::string, std::string>> first;  // a label's text and place
  for (const MeasuredRun& run : runs) {
    for (const auto& [name, text] : run.labels) {
      const auto& [known, place] = first.try_emplace(name, text, run.place).first->second;
      if (folded_name(known) != folded_name(text))
        fail_run("{} has the {} {}, but {} has {}; calibrate each deployment on its own results",
                 printable(run.place), name, printable(text), printable(place), printable(known));
    }
  }
  for (const auto& [name, configured] :
       {std::pair("model", engine.model), std::pair("hardware", engine.hardware)}) {
    if (!first.contains(name) || configured.starts_with('/')) continue;
    const auto last_part = [](const std::string& text) {
      return folded_name(text.substr(text.rfind('/') + 1));
    };
    const std::string& measured = first.at(name).first;
    if (!last_part(measured).starts_with(last_part(configured)) &&
        !last_part(configured).starts_with(last_part(measured)))
      remarks.warnings.push_back(fmt::format("The results are of {}, but the configuration has {}.",
                                             printable(measured), printable(configured)));
  }
}

std::vector<Replica> replicate(std::vector<MeasuredRun> runs, const config::Document& document,
                               model::Remarks& remarks, const Progress& progress) {
  std::vector<Replica> replicas;
  for (MeasuredRun& run : runs) {
    progress("planning", static_cast<double>(replicas.size()) / runs.size());
    const std::string place = printable(run.place);
    try {
      replicas.emplace_back(std::move(run), document,
                            std::max<std::size_t>(kLogPoints / runs.size(), 1), remarks);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("for the run of {}: {}", place, error.what()));
    }
  }
  return replicas;
}

/// Whole runs are left out if there are several; of a lone log, a part that is unbroken in time.
void cross_validate(CorrectionFitter& fitter, const std::vector<Place>& places, std::size_t runs,
                    std::vector<CalibrationPoint>& points) {
  const std::size_t folds = std::min(runs > 1 ? runs : places.size(), kMostFolds);
  if (folds < 2) return;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    std::vector<Place> kept;
    std::vector<Place> left;
    std::vector<Latency*> answers;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const bool is_left =
          fold == (runs > 1 ? places[i].replica % folds : i * folds / places.size());
      (is_left ? left : kept).push_back(places[i]);
      if (is_left) answers.push_back(&points[i].left_out);
    }
    const std::vector<Latency> predicted = fitter.predict(fitter.fit(kept), left);
    for (std::size_t i = 0; i < answers.size(); ++i) *answers[i] = predicted[i];
  }
}

report::Interval interval_of(const std::vector<CalibrationPoint>& points, std::size_t runs,
                             double Latency::* metric, const report::Interval& uncalibrated) {
  double errors = 0;
  double count = 0;
  for (const CalibrationPoint& point : points) {
    const double predicted =
        point.left_out.*metric > 0 ? point.left_out.*metric : point.fitted.*metric;
    if (point.measured.*metric == 0 || predicted == 0) continue;
    errors += std::abs(std::log(predicted / point.measured.*metric));
    ++count;
  }
  // A lone point was not tested at all, and the points of a log share most of their error.
  if (count == 0 || points.size() == 1) return uncalibrated;
  const double own_runs = std::min(count, std::max<double>(runs, kUsualRuns));
  const double half_width =
      (kUsualRuns * kUsualHalfWidth.*metric + own_runs * kHalfWidthPerError * errors / count) /
      (kUsualRuns + own_runs);
  return {std::exp(-half_width), std::exp(half_width)};
}

void add_deployment(const Replica& replica, Calibration& calibration) {
  const CalibratedDeployment deployment = identify(replica.plan());
  if (std::ranges::find(calibration.deployments, deployment) == calibration.deployments.end())
    calibration.deployments.push_back(deployment);
  const Tokens budget = replica.plan().deployment.first().engine.max_batched_tokens;
  std::vector<Tokens>& budgets = calibration.max_batched_tokens;
  if (std::ranges::find(budgets, budget) == budgets.end()) budgets.push_back(budget);
}

/// The fit would follow any figure, even one that no GPU can reach.
void check_believable(const Replica& replica, const CalibrationPoint& point,
                      const Latency& estimate) {
  const auto refuse = [&](std::string_view metric, double ms, std::string_view what,
                          double usual_ms) {
    fail_run(
        "the run \"{}\" has a {} of {:.3g} ms, but {} {:.3g} ms; check the results' unit (a column "
        "may end in _s or _ms), and that they are of {}",
        point.name, metric, ms, what, usual_ms, identify(replica.plan()).name);
  };
  const timing::PassLoad lone{.decode_requests = 1, .decode_context = 1, .group_tokens = 1};
  const double pass_ms = to_ms(replica.plan().deployment.serving.make_timer()->pass_time(lone));
  const Latency& measured = point.measured;
  for (const auto& [metric, ms] :
       {std::pair("TPOT", measured.tpot_ms), std::pair("TTFT", measured.ttft_ms)})
    if (ms > 0 && ms * kFastestBelieved < pass_ms)
      refuse(metric, ms, "the shortest pass takes about", pass_ms);
  if (estimate.tpot_ms > 0 && measured.tpot_ms > kSlowestBelieved * estimate.tpot_ms)
    refuse("TPOT", measured.tpot_ms, "the estimate is", estimate.tpot_ms);
}

Calibration fit_to(const std::vector<Replica>& replicas, int threads, const Progress& progress) {
  std::vector<Place> places;
  for (std::size_t replica = 0; replica < replicas.size(); ++replica)
    for (std::size_t point = 0; point < replicas[replica].points().size(); ++point)
      places.push_back({replica, point});
  CorrectionFitter fitter(replicas, threads, progress);
  const std::vector<Latency> before = fitter.predict({}, places);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Replica& replica = replicas[places[i].replica];
    check_believable(replica, replica.points()[places[i].point], before[i]);
  }
  Calibration calibration{.corrections = fitter.fit(places)};
  if (std::ranges::none_of(
          replicas, [](const Replica& one) { return clients_per_worker(one.plan()).has_value(); }))
    calibration.corrections.front_end_clients_exponent = 0;
  const std::vector<Latency> fitted = fitter.predict(calibration.corrections, places);
  std::vector<CalibrationPoint>& points = calibration.points;
  for (const Replica& replica : replicas) {
    add_deployment(replica, calibration);
    const std::vector<Exposure> exposures = replica.exposures(calibration.corrections, progress);
    for (std::size_t i = 0; i < exposures.size(); ++i) {
      CalibrationPoint point = replica.points()[i];
      point.exposure = exposures[i];
      point.before = before[points.size()];
      point.fitted = fitted[points.size()];
      points.push_back(std::move(point));
    }
  }
  cross_validate(fitter, places, replicas.size(), points);
  const report::Trust::Factors usual = replicas.front().plan().setup.trust.factors.value_or(
      report::Trust::Factors{{0.5, 2}, {0.5, 2}});
  calibration.intervals = {interval_of(points, replicas.size(), &Latency::ttft_ms, usual.ttft),
                           interval_of(points, replicas.size(), &Latency::tpot_ms, usual.tpot)};
  return calibration;
}

}  // namespace

Calibration calibrate(const config::Inputs& inputs, const std::vector<std::string>& results,
                      int threads, const Progress& progress) {
  model::Remarks remarks;
  config::Document document = config::load_document(inputs);
  const ResultOptions options = take_options(document.root, remarks);
  const config::Scenario scenario = check_deployment(document);
  std::vector<MeasuredRun> runs = read_results(results, options, remarks, progress);
  check_labels(runs, scenario.engine, remarks);
  Calibration calibration =
      fit_to(replicate(std::move(runs), document, remarks, progress), threads, progress);
  calibration.notes = without_repeats(remarks.notes);
  calibration.warnings = without_repeats(remarks.warnings);
  return calibration;
}

}  // namespace servecast::study
