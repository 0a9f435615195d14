#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/progress.h"
#include "report/html/request_lines.h"
#include "report/html/requests.h"
#include "report/html/series.h"
#include "report/json_report.h"

namespace servecast::report::html {

/// The most requests that the timelines of a page hold; its charts count them all.
inline constexpr std::size_t kMostTimelineRequests = 20'000;

/// The charts and the timeline of one run, phase by phase. Their size does not grow with the run's.
class Charts {
 public:
  enum class Stream : std::uint8_t { kSamples, kLifecycle };

  explicit Charts(Requests requests);

  /// Takes a telemetry stream as it is written. Valid while this lives and stays where it is.
  Sink sink(Stream stream);
  /// Takes a saved one, whole or not at all. Throws if it is damaged, or has not that many `rows`.
  void read(Stream stream, const std::string& path, double rows, const Progress& progress);

  /// Samples this far apart fill the bins, without making too many for a fleet of `ranks`.
  double sample_interval_ms(std::int64_t ranks) const;
  /// A JSON list of the phases that had requests.
  std::string phases_json(std::size_t most_requests) const;

 private:
  struct Phase {
    Phase(std::span<const Request> requests, double start_ms, double end_ms);

    Series series;
    Quantiles quantiles;
  };

  void write(std::string_view name, const Phase& phase, std::span<const Request> requests,
             std::size_t most_requests, JsonStream& json) const;

  Requests requests_;
  Phase warmup_;
  Phase measured_;
};

struct Run {
  std::string name{};
  std::string summary;        ///< JSON
  std::string configuration;  ///< YAML
  std::string phases = "[]";  ///< from `Charts::phases_json`
};

std::string run_json(const Run& run);

}  // namespace servecast::report::html
