#pragma once

#include <cstdint>
#include <vector>

#include "base/progress.h"
#include "cluster/observer.h"
#include "report/json_report.h"
#include "report/prediction.h"
#include "study/plan.h"
#include "study/simulate.h"

namespace servecast::study {

inline constexpr double kDefaultSampleIntervalMs = 1000;
/// A nanosecond. The longest is `kMaxRunMs`.
inline constexpr double kLeastSampleIntervalMs = 1e-6;

// The most that telemetry may write; either is about 3 GB. A sample has a row for each rank.
inline constexpr std::int64_t kMaxSamples = 2'000'000;
inline constexpr std::int64_t kMaxRankRows = 15'000'000;

/// Where the streams of a run go. One without a sink is not made.
struct Captures {
  report::Sink samples{};  ///< with these, the prediction has a telemetry manifest
  report::Sink requests{};
  report::Sink lifecycle{};
  double sample_interval_ms = kDefaultSampleIntervalMs;
  report::Sink trace{};          ///< `trace.json`
  report::Sink kv_events{};      ///< `kv-events.jsonl`
  report::Sink router_traces{};  ///< `router_traces.jsonl`
};

/// Simulates `plan`, and writes the streams that are asked for. Their writers only watch the run,
/// so the prediction is that of `simulate`. KV events alone need every pass, and watch a second
/// run that skips none. `options` are for the first.
report::Prediction capture(const Plan& plan, const Captures& captures, SimulateOptions options);

}  // namespace servecast::study
