#pragma once

#include <cstdint>

#include "report/explain/spans.h"
#include "report/page.h"
#include "report/prediction.h"

/// What a planner and faults did in a run.
namespace servecast::report {

struct ScalingSummary {
  std::int64_t added = 0;
  std::int64_t removed = 0;
  /// Of the workers that the pool was told to have.
  int fewest = 0;
  int most = 0;
  std::int64_t ticks_at_budget = 0;  ///< at which it wanted more than the GPUs allow
  std::int64_t ticks_held = 0;       ///< at which it took no step by load, as a worker was down
};

struct FaultSummary {
  std::int64_t losses = 0;
  /// Over all workers.
  double down_seconds = 0;
  double slowed_seconds = 0;
  std::int64_t interrupted = 0;  ///< requests that lost a worker
  std::int64_t retries = 0;
  std::int64_t failed = 0;
};

ScalingSummary summarize_scaling(const Role& role, const RunRecord& record);
FaultSummary summarize_faults(const RunRecord& record);
/// When no worker of the pool took requests, on the record's clock moved on by `offset`.
Spans find_outages(const Role& role, const RunRecord& record, Duration offset = {});
/// The requests that came while some pool had no worker.
std::int64_t arrivals_in_outages(const Setup& setup, const RunRecord& record);

void add_planner(Page& page, const Prediction& prediction);
void add_faults(Page& page, const Prediction& prediction);

}  // namespace servecast::report
