#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/limit.h"
#include "report/page.h"
#include "report/prediction.h"

namespace servecast::report {

/// What a run reached of a limit's statistic.
struct Reached {
  Limit limit;
  double ms = 0;  ///< infinite if the statistic falls among requests that were never served

  bool holds() const { return ms <= limit.bound_ms; }
  /// `p99 TTFT 1.31 s (limit 2.00 s)`
  std::string describe() const;
};

/// One for each of `Setup::limits`. A rejected request is slower than any other. One that was still
/// in flight at the end counts with what it had waited, if that is over the bound already.
std::vector<Reached> check_limits(const Prediction& prediction);

double reached_ms(const Prediction& prediction, const Limit& limit);
/// What one request adds to a limit other than on ITL; nothing if it says nothing about it.
std::optional<double> sample_of(const RequestRecord& request, const Limit& limit, Time run_end);

struct Cost {
  double dollars_per_hour = 0;
  double dollars_per_million_tokens = 0;  ///< input and output
  double dollars_per_million_output_tokens = 0;

  /// `$28.00 an hour; $0.12 per million tokens, or $4.10 per million output tokens`
  std::string describe() const;
};

/// Nothing without prices, or if no token was served.
std::optional<Cost> cost_of(const Prediction& prediction);

/// `$28.00`, `$0.0412`
std::string dollars(double amount);

/// These add nothing unless the run has limits, or prices.
void add_limits_verdict(Page& page, const Prediction& prediction);
void add_cost(Page& page, const Prediction& prediction);

}  // namespace servecast::report
