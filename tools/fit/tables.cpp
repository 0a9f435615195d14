#include "fit/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

namespace servecast::fit {
namespace {

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.1f}", 100 * *share) : "-";
}

std::string error_cell(const Comparisons& comparisons, Metric metric) {
  if (comparisons.empty()) return "-";
  const RelativeError error = relative_error(comparisons, metric);
  return fmt::format("{} / {}", percent(error.mean), percent(error.median));
}

std::string error_heading(std::string_view title, std::string_view first_column) {
  return fmt::format(
      "\n### {}\n\n| {} | Runs | TPOT | TTFT, InferenceX runs | TTFT, all runs | Ranking |\n"
      "|---|---:|---:|---:|---:|---:|\n",
      title, first_column);
}

std::string error_line(std::string_view label, const Comparisons& rows) {
  if (rows.empty()) return "";
  const Comparisons inferencex = where(rows, [](const auto& one) { return one.from_inferencex(); });
  return fmt::format("| {} | {} | {} | {} | {} | {} |\n", label, rows.size(),
                     error_cell(rows, &Latencies::tpot_ms),
                     error_cell(inferencex, &Latencies::ttft_ms),
                     error_cell(rows, &Latencies::ttft_ms), percent(ranking(rows)));
}

std::set<std::string> values_of(const Comparisons& rows, const std::string& column) {
  std::set<std::string> values;
  for (const Comparison& one : rows) values.insert(one.measurement->row.text(column));
  return values;
}

std::string lines_by(const Comparisons& rows, const std::string& column) {
  std::string text;
  for (const std::string& value : values_of(rows, column))
    text +=
        error_line(value, where(rows, [&](auto& one) { return one.row.text(column) == value; }));
  return text;
}

std::string lines_by_mode(std::string_view label, const Comparisons& rows) {
  const auto disaggregated = [](const Measurement& one) { return one.experiment.disaggregated(); };
  return error_line(fmt::format("{}aggregated", label), where(rows, std::not_fn(disaggregated))) +
         error_line(fmt::format("{}disaggregated", label), where(rows, disaggregated));
}

std::string peer_table(const Comparisons& all_ours, const Comparisons& peer) {
  if (peer.empty()) return "";
  const Comparisons ours = where(all_ours, [&](const Measurement& one) {
    return std::ranges::find(peer, &one, &Comparison::measurement) != peer.end();
  });
  return error_heading("Beside AISimulate, with deployments left out of servecast's fit",
                       "Predictor") +
         error_line("**servecast**", ours) + error_line("**AISimulate**", peer) +
         lines_by_mode("servecast, ", ours) + lines_by_mode("AISimulate, ", peer);
}

/// Each family's coverage by a range made from the other families' errors: overall, and the least.
std::string unseen_family_coverage(const Comparisons& rows, Metric metric) {
  const std::set<std::string> families = values_of(rows, "family");
  if (families.size() < 2) return "- | -";
  double inside = 0;
  double least = 1;
  for (const std::string& family : families) {
    const auto in_family = [&](const Measurement& one) { return one.row.text("family") == family; };
    const Comparisons own = where(rows, in_family);
    const double share =
        coverage(own, metric, interval(where(rows, std::not_fn(in_family)), metric));
    inside += share * own.size();
    least = std::min(least, share);
  }
  return fmt::format("{} | {}", percent(inside / rows.size()), percent(least));
}

std::string interval_table(const Evaluation& evaluation) {
  std::string text =
      "\n### The 80% ranges, and the share of measurements within them\n\n"
      "| Mean | Range | Deployments left out | GPU left out | Family left out of the range too "
      "| Its worst family |\n|---|---|---:|---:|---:|---:|\n";
  for (const Band& band : kBands) {
    const Comparisons rows = where(evaluation.by_family, band.covers);
    if (rows.empty()) continue;
    const timing::Interval range = interval(rows, band.metric);
    const auto covered = [&](const Comparisons& others) {
      return percent(coverage(where(others, band.covers), band.metric, range));
    };
    text += fmt::format("| {} | {:.2f} to {:.2f} | {} | {} | {} |\n", band.title, range.low,
                        range.high, covered(evaluation.by_deployment), covered(evaluation.by_gpu),
                        unseen_family_coverage(rows, band.metric));
  }
  return text;
}

}  // namespace

std::string accuracy_tables(const Evaluation& evaluation, const Comparisons& peer) {
  const Comparisons& unseen = evaluation.by_deployment;
  return error_heading("All runs", "Left out of the fit") +
         error_line("**Deployments, in 5 folds**", unseen) +
         error_line("One model family", evaluation.by_family) +
         error_line("One GPU", evaluation.by_gpu) +
         error_line("Nothing (the constants that ship)", evaluation.in_sample) +
         peer_table(unseen, peer) + error_heading("With deployments left out", "Group") +
         lines_by_mode("", unseen) + lines_by(unseen, "backend") +
         error_heading("Each family, left out", "Family") +
         lines_by(evaluation.by_family, "family") + error_heading("Each GPU, left out", "GPU") +
         lines_by(evaluation.by_gpu, "hardware") + interval_table(evaluation);
}

std::string estimator_tables(const EstimatorScores& scores) {
  const std::array estimators = {std::pair("`fitted`", &scores.fitted),
                                 std::pair("`op_level`", &scores.op_level),
                                 std::pair("best blend", &scores.blend)};
  std::string text = error_heading("Each estimator, with deployments left out", "Estimator");
  for (const auto& [name, rows] : estimators)
    text += error_line(fmt::format("**{}**", name), *rows);
  for (const auto& [name, rows] : estimators)
    text += lines_by_mode(fmt::format("{}, ", name), *rows);
  return text;
}

}  // namespace servecast::fit
