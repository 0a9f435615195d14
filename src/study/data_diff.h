#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/load.h"
#include "perfdata/difference.h"

namespace servecast::study {

/// A predicted time with each of two sets of tables.
struct MovedTime {
  std::string of;
  double before_ms = 0;
  double after_ms = 0;
};

struct DataDiff {
  std::vector<perfdata::TableChange> tables;
  std::vector<MovedTime> predictions{};
};

/// `before` and `after` are as in `systems_paths`. With a `scenario` its latencies are predicted;
/// otherwise passes of a few well-known models are, and those that move are kept. Both are timed by
/// operators, and what no table has by the fitted model.
DataDiff diff_data(const std::string& before, const std::string& after,
                   const std::optional<config::Inputs>& scenario);

}  // namespace servecast::study
