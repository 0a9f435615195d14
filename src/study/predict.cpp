#include "study/predict.h"

#include <utility>

#include "report/explain/time_logger.h"
#include "study/explain/explain.h"
#include "study/html/pages.h"
#include "study/pacer.h"
#include "study/runs/memory_budget.h"
#include "study/runs/planner.h"
#include "study/runs/runner.h"
#include "study/runs/threads.h"

namespace servecast::study {
namespace {

report::Prediction run(const config::Scenario& scenario, const Plan& plan, Planner& planner,
                       const PredictOptions& options) {
  const Progress progress = within_memory(scenario, options.progress);
  Pacer pacer(progress);
  const int limit = with_cpu_limit({}, scenario.written).threads;
  SimulateOptions how{.progress = progress};
  if (plan.deployment.serving.workers > 1) how.threads = limit > 0 ? limit : available_threads();
  if (options.online) how.observers.push_back(&pacer);
  if (!options.explain) return capture(plan, options.captures, how);
  report::TimeLogger logger(plan.deployment, plan.front_end);
  how.observers.push_back(&logger);
  report::Prediction prediction = capture(plan, options.captures, how);
  prediction.explanation =
      explain(scenario, plan, prediction, std::move(logger).finish(), planner, progress);
  return prediction;
}

}  // namespace

report::Prediction predict(config::Scenario& scenario, PredictOptions options) {
  Planner planner(std::move(options.trace_rows));
  const Plan plan = planner.plan(scenario, within_memory(scenario, options.progress));
  return predict(scenario, plan, planner, options);
}

report::Prediction predict(const config::Scenario& scenario, const Plan& plan, Planner& planner,
                           const PredictOptions& options) {
  report::Prediction prediction = run(scenario, plan, planner, options);
  if (options.html)
    write_document(prediction_page(scenario, plan, planner, prediction, options.progress),
                   options.html);
  return prediction;
}

}  // namespace servecast::study
