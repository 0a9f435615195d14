#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "live/metrics/prometheus_api.h"

namespace servecast::live::metrics {

/// One way to work out a figure.
struct Formula {
  enum class Kind : std::uint8_t {
    kRate,      ///< a counter's growth a second, times `number`
    kShare,     ///< the growth of a counter over that of `whole`
    kQuantile,  ///< `number`, of what a histogram observed
    kTotal,     ///< the mean over time of a gauge's sum
    kMean,      ///< the mean over time of its mean
  };

  Kind kind;
  std::string series;
  double number = 1;
  std::string whole{};
};

struct Field {
  std::string name;
  std::vector<Formula> formulas;  ///< the first that has data counts
};

/// Those of NeMo Agent Toolkit's profiler. The workers' series stand in for a front end's.
const std::vector<Field>& fields();

/// A PromQL matcher from `NAME=VALUE`. Throws a usage error.
std::string label_matcher(std::string_view text);

/// PromQL for the window that ends when it is evaluated. `matchers` are joined by commas.
std::string query_of(const Formula& formula, std::string_view matchers, const Windows& windows);

/// PromQL for how many observations of the window the buckets of a histogram hold.
std::string samples_query(std::string_view buckets, std::string_view matchers, Span window);

/// PromQL for the share of the window in which any router or worker was being scraped.
std::string coverage_query(std::string_view matchers, Span window);

/// PromQL for the earliest of the times at which each router and worker was last scraped.
std::string oldest_scrape_query(std::string_view matchers);

}  // namespace servecast::live::metrics
