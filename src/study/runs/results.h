#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/limit.h"
#include "config/value.h"
#include "report/page.h"
#include "report/setup.h"
#include "study/runs/runner.h"

/// What the answers and files of searches say of one run.
namespace servecast::study {

/// Its summary's `warnings`: rejections, overload, extrapolation and what was read amiss.
std::vector<std::string> warnings_of(const Outcome& outcome);

config::Value to_value(const Metrics& metrics);
/// Null for one that is infinite.
config::Value to_value(std::span<const double> numbers);
config::Value to_value(std::span<const Limit> limits);

/// `p99 TTFT 1.31 s (limit 2.00 s), ...`
std::string describe_reached(const Outcome& outcome, std::span<const Limit> limits);
/// Empty without prices.
std::string describe_cost(const Outcome& outcome);
/// Where the timing came from, and how far off it may be.
std::string describe_trust(const report::Trust& trust);

/// The table of TTFT, TPOT and end-to-end time.
void add_latencies(report::Page& page, const Outcome& outcome);

}  // namespace servecast::study
