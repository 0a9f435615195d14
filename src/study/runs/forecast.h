#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/limit.h"
#include "report/prediction.h"
#include "study/runs/metrics.h"

namespace servecast::study {

/// The opening of a run, which stands for the whole.
struct Opening {
  std::int64_t ends = 0;      ///< it stops once this many requests have ended
  std::int64_t requests = 0;  ///< of the whole run
  std::int64_t slots = 0;     ///< of a closed loop, whose requests may end in waves; else 0
};

/// What the whole run would give if it went on as its opening ended.
struct Forecast {
  Metrics metrics;                 ///< the rates and latencies that searches score
  std::vector<double> reached_ms;  ///< for each limit
  std::vector<double> least_ms;    ///< likewise, if all the rest took no time: a certain bound
};

Forecast forecast(const report::Prediction& opened, const Opening& opening,
                  std::span<const Limit> limits);

}  // namespace servecast::study
