#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "config/load.h"
#include "report/figures.h"
#include "report/html/charts.h"
#include "study/compare/answer.h"
#include "study/compare/verdict.h"
#include "study/html/pages.h"
#include "study/html/repeat.h"
#include "study/simulate.h"

namespace servecast::study {
namespace {

/// As many as there are colours that can be told apart.
constexpr std::size_t kMostOverlaid = 8;

/// Gives `run` its charts, or says why not.
std::optional<std::string> chart(const Variant& variant, std::size_t most_requests,
                                 report::html::Run& run, const Progress& progress) {
  if (!variant.plan) return "its trace or model is gone";
  const report::Prediction prediction = simulate(*variant.plan, {.progress = progress});
  const config::Value summary = summary_of(prediction);
  if (const std::optional<std::string> change = disagreement(variant.summary, summary))
    return *change + ", so its trace or servecast has changed";
  run.summary = figures_json(summary);
  run.phases = chart_run(*variant.plan, prediction, most_requests, progress);
  return std::nullopt;
}

}  // namespace

report::html::Document comparison_page(const Comparison& comparison, const Progress& progress) {
  const std::vector<Variant>& variants = comparison.variants;
  report::html::Document page{.kind = "comparison",
                              .subject = report::counted(std::ssize(variants), "configuration")};
  if (const std::optional<Plan>& plan = variants[comparison.baseline].plan)
    page.subject += ", from " + plan->setup.model + " on " + plan->setup.hardware;
  write_answer(comparison, page.answer);
  const std::vector<std::string> names = short_names(comparison);
  const std::size_t most_requests =
      report::html::kMostTimelineRequests / std::min(variants.size(), kMostOverlaid);
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const Variant& variant = variants[i];
    if (variant.failure) continue;
    // A letter stands for a long name in the answer's tables, so charts give both.
    const bool is_letter =
        names[i] != printable(variant.name) && names[i] != printable(variant.value);
    report::html::Run run{
        .name = is_letter ? names[i] + ": " + variant.name : variant.name,
        .summary = figures_json(variant.summary),
        .configuration = variant.scenario ? config::resolved_yaml(*variant.scenario) : ""};
    if (page.runs.size() < kMostOverlaid) {
      if (const std::optional<std::string> why_not = chart(variant, most_requests, run, progress))
        page.omissions.push_back(fmt::format("Charts of {}: {}.", names[i], *why_not));
    }
    page.runs.push_back(report::html::run_json(run));
  }
  if (page.runs.size() > kMostOverlaid)
    page.omissions.push_back(fmt::format("Charts of all but the first {} runs.", kMostOverlaid));
  return page;
}

}  // namespace servecast::study
