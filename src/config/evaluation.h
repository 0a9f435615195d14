#pragma once

#include <string>
#include <vector>

#include "base/limit.h"
#include "config/value.h"

namespace servecast::config {

struct GpuPrice {
  std::string hardware;  ///< as written; empty for any GPU that has no price of its own
  double dollars_per_hour = 0;
};

/// The keys of `evaluation` beside `sla`.
struct Evaluation {
  std::vector<Limit> slo;
  std::vector<GpuPrice> gpu_price;
};

/// These throw a usage error.
std::vector<Limit> read_limits(const Value& written);
std::vector<GpuPrice> read_prices(const Value& written);

/// Null if there are none.
Value to_value(const std::vector<Limit>& limits);
Value to_value(const std::vector<GpuPrice>& prices);

}  // namespace servecast::config
