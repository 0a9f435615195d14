#include "study/captures.h"

#include <string_view>

#include "base/error.h"
#include "report/kv_events.h"
#include "study/simulate.h"

namespace servecast::study {

void capture(Plan plan, const report::Prediction& prediction, const Captures& captures,
             const Progress& progress) {
  plan.deployment.machinery.fast_forward = false;
  report::KvEventWriter kv_events(plan.deployment, prediction.identity, captures.kv_events);
  const report::Prediction stepped = simulate(
      plan, {.progress = [&](std::string_view, double done) { progress("capturing", done); },
             .observers = {&kv_events}});
  ensure(stepped.record.requests == prediction.record.requests, "stepping repeats a run");
  kv_events.finish(stepped.record.end);
}

}  // namespace servecast::study
