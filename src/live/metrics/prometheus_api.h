#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "live/http/url.h"

namespace servecast::live::metrics {

/// Prometheus keeps time in whole milliseconds.
using Span = std::chrono::milliseconds;
using Instant = std::chrono::sys_time<Span>;

Instant wall_now();
double unix_seconds(Instant time);

/// `count` windows of one length in a row.
struct Windows {
  Instant start;
  Span length;
  int count = 1;
};

/// A value for each window; nothing where there is no finite one.
using Values = std::vector<std::optional<double>>;

struct Prometheus {
  http::Url url;
  std::string bearer_token{};

  /// Evaluates `query`, which gives at most one series, at the end of each window. Throws a run
  /// error if the server gives no answer, or refuses.
  Values evaluate(const std::string& query, const Windows& windows) const;
};

}  // namespace servecast::live::metrics
