#include <fmt/format.h>

#include "config/load.h"
#include "report/answer.h"
#include "report/figures.h"
#include "report/html/charts.h"
#include "study/calibrate/answer.h"
#include "study/explain/explain.h"
#include "study/html/pages.h"
#include "study/html/repeat.h"
#include "study/predict.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

/// Each remedy is another run, which a longer one should not pay for unasked.
constexpr std::int64_t kMostRequestsForRemedies = 100'000;

}  // namespace

report::html::Document prediction_page(const config::Scenario& scenario, const Plan& plan,
                                       Planner& planner, const report::Prediction& prediction,
                                       const Progress& progress) {
  const report::Setup& setup = prediction.setup;
  report::html::Document page{
      .kind = "prediction",
      .subject = fmt::format("{} with {} on {} × {}", setup.model, setup.backend,
                             report::grouped(setup.language_gpus()), setup.hardware)};
  report::write_answer(prediction, page.answer);
  if (plan.calibration) page.measured = overlay_json(*plan.calibration, &prediction);

  config::Value summary;
  if (prediction.explanation || !prediction.valid()) {
    summary = summary_of(prediction);
  } else if (prediction.summary.requests <= kMostRequestsForRemedies) {
    summary = summary_of(predict(scenario, plan, planner, {.progress = progress, .explain = true}));
  } else {
    summary = summary_of(simulate_and_diagnose(plan, {.progress = progress}));
    page.omissions.push_back(fmt::format(
        "Remedies, as each is another run of over {} requests; predict --explain tries them.",
        report::grouped(kMostRequestsForRemedies)));
  }
  if (const config::Value* explanation = summary.find("explanation"))
    page.study = to_json(*explanation);

  page.runs.push_back(report::html::run_json(
      {.summary = figures_json(summary),
       .configuration = config::resolved_yaml(scenario),
       .phases = chart_run(plan, prediction, report::html::kMostTimelineRequests, progress)}));
  return page;
}

}  // namespace servecast::study
