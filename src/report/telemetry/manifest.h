#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace servecast::report {

inline constexpr std::string_view kTelemetryRequestsFile = "telemetry-requests.jsonl";
inline constexpr std::string_view kTelemetrySamplesFile = "telemetry-samples.jsonl";
inline constexpr std::string_view kTelemetryLifecycleFile = "telemetry-lifecycle.jsonl";

/// What the telemetry of a run covers. Times are on the cluster's clock.
struct TelemetryManifest {
  /// The first that applies.
  enum class Status : std::uint8_t {
    kPreparationAborted,
    kTimeLimited,
    kServerUnsettled,
    kCompleted
  };

  double interval_ms = 0;
  Status status = Status::kCompleted;
  bool has_preparation = false;
  std::optional<Time> profile_start{};  ///< none if the preparation was aborted
  Time end{};                           ///< of the last sample
  // The lines of each stream.
  std::int64_t samples = 0;
  std::int64_t requests = 0;
  std::int64_t lifecycle_events = 0;
};

/// `telemetry` in `prediction.json`, on one line.
std::string manifest_json(const TelemetryManifest& manifest);

}  // namespace servecast::report
