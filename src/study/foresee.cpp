#include "study/foresee.h"

#include <optional>

#include "cluster/foresight.h"

namespace servecast::study {

bool lacks_future(const Plan& plan) { return cluster::lacks_future(plan.deployment); }

report::Prediction simulate_with_future(Plan plan, SimulateOptions options) {
  std::optional<cluster::Foresight> foresight;
  double first_run_ms = 0;
  {
    Plan first = plan;
    first.deployment = cluster::without_belady(plan.deployment);
    cluster::VisitLog log;
    // It keeps the tree alive, which the log refers to.
    const report::Prediction seen =
        simulate(first, {.progress = options.progress, .observers = {&log}});
    first_run_ms = seen.wall_time_ms;
    foresight.emplace(log, plan.deployment);
  }
  options.observers.push_back(&*foresight);
  report::Prediction prediction = simulate(plan, options);
  prediction.wall_time_ms += first_run_ms;
  return prediction;
}

}  // namespace servecast::study
