#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "report/run_record.h"
#include "report/setup.h"
#include "report/summary.h"
#include "report/telemetry/manifest.h"
#include "workload/identity.h"

namespace servecast::report {

struct Explanation;
class OperatorLog;

/// One finished run: all that its results are written from.
struct Prediction {
  Setup setup;
  RunRecord record;
  Summary summary;  ///< `summarize(setup, record)`
  /// As `Workload::identity`. It owns what it needs, as a prediction outlives its run.
  std::function<workload::Identity(std::uint32_t session, std::uint32_t turn)> identity;
  double wall_time_ms = 0;                           ///< of the simulation
  std::optional<TelemetryManifest> telemetry{};      ///< if that was captured
  std::shared_ptr<const Explanation> explanation{};  ///< null unless it was asked for
  std::shared_ptr<const OperatorLog> operators{};    ///< null unless a role is timed by operators

  /// Otherwise results are still written, marked invalid, and the exit status is 1.
  bool valid() const { return summary.completed > 0; }
};

/// The sections of `--detail`.
struct Details {
  bool summary = false;
  bool memory = false;
  bool time = false;
  bool energy = false;
  bool source = false;

  bool any() const { return summary || memory || time || energy || source; }
};

}  // namespace servecast::report
