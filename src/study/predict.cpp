#include "study/predict.h"

#include <utility>

#include "study/traffic.h"

namespace servecast::study {

report::Prediction predict(config::Scenario& scenario, PredictOptions options) {
  model::Remarks remarks{.warnings = scenario.warnings};
  // Names come first, so that a misspelt one does not wait for a long trace to be read.
  const Specs specs = look_up(scenario, remarks);
  const std::optional<workload::LoadedTrace> trace =
      load_trace(scenario.traffic, std::move(options.trace_rows), options.progress, remarks);
  const Plan plan = make_plan(scenario, specs, trace, std::move(remarks));
  return capture(plan, options.captures, options.progress);
}

}  // namespace servecast::study
