#include "study/calibrate/answer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "report/figures.h"
#include "study/calibrate/apply.h"

namespace servecast::study {
namespace {

using report::Page;
using Estimate = Latency CalibrationPoint::*;

constexpr std::size_t kMostRows = 12;
constexpr std::size_t kLongestRemark = 36;
constexpr double kClearlyWorse = 0.05;  // added to a median error

struct Metric {
  const char* name;
  double Latency::* member;
  double poor_error;  ///< about three times what is usual after a calibration
};
constexpr std::array<Metric, 2> kMetrics = {
    {{"TTFT", &Latency::ttft_ms, 0.35}, {"TPOT", &Latency::tpot_ms, 0.12}}};

std::optional<double> error_of(const CalibrationPoint& point, Estimate estimate,
                               const Metric& metric) {
  const double predicted = point.*estimate.*metric.member;
  const double measured = point.measured.*metric.member;
  return predicted > 0 && measured > 0 ? std::optional(predicted / measured - 1) : std::nullopt;
}

std::optional<double> median_error(const Calibration& calibration, Estimate estimate,
                                   const Metric& metric) {
  std::vector<double> sizes;
  for (const CalibrationPoint& point : calibration.points)
    if (const auto error = error_of(point, estimate, metric)) sizes.push_back(std::abs(*error));
  if (sizes.empty()) return std::nullopt;
  std::ranges::sort(sizes);
  return std::midpoint(sizes[(sizes.size() - 1) / 2], sizes[sizes.size() / 2]);
}

bool is_worse(const Calibration& calibration, const Metric& metric) {
  const auto before = median_error(calibration, &CalibrationPoint::before, metric);
  const auto after = median_error(calibration, &CalibrationPoint::left_out, metric);
  return before && after && *after > *before + kClearlyWorse;
}

std::string signed_error(std::optional<double> error) {
  return error ? fmt::format("{:+.1f}%", 100 * *error) : "-";
}
std::string error_size(std::optional<double> error) {
  return error ? fmt::format("{:.1f}%", 100 * *error) : "-";
}

void add_verdict(const Calibration& calibration, Page& page) {
  const bool is_tested = calibration.points.size() > 1;
  const Estimate after = is_tested ? &CalibrationPoint::left_out : &CalibrationPoint::fitted;
  std::vector<std::string> changes;
  std::vector<std::string_view> poor;
  std::vector<std::string_view> worse;
  for (const Metric& metric : kMetrics) {
    const std::optional<double> error = median_error(calibration, after, metric);
    if (!error) continue;
    changes.push_back(
        fmt::format("{} from {} to {}", metric.name,
                    error_size(median_error(calibration, &CalibrationPoint::before, metric)),
                    error_size(error)));
    if (is_worse(calibration, metric)) {
      worse.emplace_back(metric.name);
    } else if (*error > metric.poor_error) {
      poor.emplace_back(metric.name);
    }
  }
  page.headline(fmt::format(
      "{}: {}.", is_tested ? "Median error on runs left out of the fit" : "Error on the one run",
      fmt::join(changes, ", ")));
  page.gap();
  if (!is_tested)
    page.entry("Untested", "No run could be left out. Add runs at other loads and lengths.",
               Page::Style::kAlert);
  if (!worse.empty())
    page.entry("Worse",
               fmt::format("On runs left out, it predicts {} worse than no calibration does. Check "
                           "that the configuration is the server's, and add runs between these.",
                           fmt::join(worse, " and ")),
               Page::Style::kAlert);
  if (!poor.empty())
    page.entry(
        "Poor fit",
        fmt::format("{} stays far off. Check that the configuration has the server's token budget, "
                    "sequence limit and KV capacity, and add runs between these.",
                    fmt::join(poor, " and ")),
        Page::Style::kAlert);
  for (const std::string& warning : calibration.warnings)
    page.entry("Warning", warning, Page::Style::kAlert);
}

void add_runs(const Calibration& calibration, const Metric& metric, Page& page) {
  std::vector<const CalibrationPoint*> known;
  for (const CalibrationPoint& point : calibration.points)
    if (point.measured.*metric.member > 0) known.push_back(&point);
  if (known.empty()) return;
  page.gap();
  const std::array<std::string, 4> titles = {"measured", "before", "fitted", "left out"};
  const bool has_medians = std::ranges::any_of(known, &CalibrationPoint::has_medians);
  page.row(metric.name, titles, has_medians ? "medians, where means were not given" : "",
           Page::Style::kFaint);
  const std::size_t rows = std::min(known.size(), kMostRows);
  for (std::size_t row = 0; row < rows; ++row) {
    const CalibrationPoint& point = *known[row * known.size() / rows];
    const std::array cells = {report::time_span(point.measured.*metric.member),
                              signed_error(error_of(point, &CalibrationPoint::before, metric)),
                              signed_error(error_of(point, &CalibrationPoint::fitted, metric)),
                              signed_error(error_of(point, &CalibrationPoint::left_out, metric))};
    std::size_t cut = point.name.size() - std::min(point.name.size(), kLongestRemark);
    while ((point.name[cut] & 0xC0) == 0x80) ++cut;  // inside a UTF-8 character
    page.row("", cells, point.name.substr(cut));
  }
  const std::array<std::string, 4> medians = {
      "", error_size(median_error(calibration, &CalibrationPoint::before, metric)),
      error_size(median_error(calibration, &CalibrationPoint::fitted, metric)),
      error_size(median_error(calibration, &CalibrationPoint::left_out, metric))};
  page.row(
      "Median error", medians,
      rows < known.size() ? fmt::format("of all {}; --format json lists them", known.size()) : "",
      Page::Style::kStrong);
}

void add_corrections(const Calibration& calibration, Page& page) {
  const timing::Corrections& by = calibration.corrections;
  page.entry(
      "Corrections",
      fmt::format(
          "Decode passes take {:.2f} times the estimate, reading the cache {:.2f}, prefill {:.2f}, "
          "and the front end {:.2f} per request and {:.2f} per token.",
          by.decode, by.context, by.prefill, by.front_end, by.front_end_per_token));
  if (by.token_budget != 1)
    page.entry(
        "", fmt::format("The runs fit best with {:g} times the configured max_batched_tokens, and "
                        "predictions will use that. Check it against the server's.",
                        by.token_budget));
  page.entry("Range", fmt::format("The runs had {}. Beyond that, predictions warn.",
                                  describe_range(calibration)));
  const auto& [ttft, tpot] = calibration.intervals;
  page.entry("Intervals",
             fmt::format("Within it, 80% intervals are {:.2f} to {:.2f} times the mean TTFT, and "
                         "{:.2f} to {:.2f} times the mean TPOT.",
                         ttft.low, ttft.high, tpot.low, tpot.high));
}

}  // namespace

bool does_harm(const Calibration& calibration) {
  return std::ranges::any_of(kMetrics,
                             [&](const Metric& metric) { return is_worse(calibration, metric); });
}

void write_answer(const Calibration& calibration, Page& page) {
  add_verdict(calibration, page);
  for (const Metric& metric : kMetrics) add_runs(calibration, metric, page);
  page.gap();
  add_corrections(calibration, page);
  page.gap();
  const auto add_all = [&](std::string_view label, const auto& items, auto text_of) {
    for (const auto& item : items) page.entry(std::exchange(label, ""), std::invoke(text_of, item));
  };
  add_all("Deployment", calibration.deployments, &CalibratedDeployment::name);
  add_all("Notes", calibration.notes, std::identity());
}

report::html::Document calibration_page(const Calibration& calibration) {
  report::html::Document page{.kind = "calibration",
                              .subject = calibration.deployments.front().name};
  write_answer(calibration, page.answer);
  page.measured = overlay_json(calibration, nullptr);
  return page;
}

std::string overlay_json(const Calibration& calibration, const report::Prediction* prediction) {
  std::string run = "null";
  if (prediction != nullptr && prediction->valid()) {
    run = fmt::format(
        R"({{"name":"This prediction","in_flight":{},"fitted":{{"ttft_ms":{},"tpot_ms":{}}}}})",
        exposure_of(*prediction, 0, prediction->record.requests.size()).in_flight,
        prediction->summary.ttft_ms.mean, prediction->summary.tpot_ms.mean);
  }
  return fmt::format(R"({{"calibration":{},"prediction":{}}})",
                     calibration_json(calibration, /*indented=*/false), run);
}

}  // namespace servecast::study
