#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "live/metrics/prometheus_api.h"

namespace servecast::live::metrics {

inline constexpr int kMaxRows = 10'000;

struct Question {
  Prometheus prometheus;
  Instant start;
  Instant end;
  std::string matchers{};  ///< of `label_matcher`, joined by commas
  /// Counts up to the first scrape after `end`, and waits for it.
  bool settles = false;
  std::optional<Span> step{};  ///< asks for series too
};

struct Figure {
  std::string name;
  std::optional<double> value{};
  std::string source{};  ///< the series that it comes from
  Values series{};
  std::optional<double> samples{};  ///< behind a percentile
};

struct Collection {
  std::vector<Figure> figures;  ///< the score, and then `fields`
  std::vector<Instant> row_ends;
  std::vector<std::string> problems;

  const Figure& figure(std::string_view name) const;
  std::optional<double> value(std::string_view name) const { return figure(name).value; }
};

/// Throws a run error if Prometheus cannot be asked.
Collection collect(const Question& question);

}  // namespace servecast::live::metrics
