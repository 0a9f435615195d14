#pragma once

#include "base/progress.h"
#include "report/json_report.h"
#include "report/prediction.h"
#include "study/plan.h"

namespace servecast::study {

/// Where the streams of a run go. One without a sink is not made.
struct Captures {
  report::Sink kv_events{};  ///< `kv-events.jsonl`

  bool any() const { return static_cast<bool>(kv_events); }
};

/// Writes the streams of the run of `plan` that gave `prediction`. They tell of every pass, so it
/// repeats the run without skipping any; that also keeps them from changing the prediction.
void capture(Plan plan, const report::Prediction& prediction, const Captures& captures,
             const Progress& progress);

}  // namespace servecast::study
