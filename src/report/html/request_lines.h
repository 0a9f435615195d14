#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "report/html/requests.h"
#include "report/html/series.h"

namespace servecast::report::html {

/// Where distributions are cut, in thousandths: every percent, and finer in the tail.
std::vector<int> quantile_marks();

/// For each latency and length, its values at `quantile_marks`, if it has any.
using Quantiles = std::map<std::string_view, std::vector<double>>;

/// Adds what the requests of one phase tell: latencies, lengths, rates, outcomes and reuse.
Quantiles add_request_lines(std::span<const Request> requests, Series& series);

}  // namespace servecast::report::html
