#pragma once

#include <cstddef>
#include <vector>

namespace servecast::workload {

/// What a rate is multiplied by at one time.
struct RatePoint {
  double at_ms = 0;
  double factor = 1;
};

/// Makes arrivals of a steady rate follow a schedule, by stretching time. The factor is linear
/// between points, and constant before the first and after the last.
class RateSchedule {
 public:
  /// `points` are in order of time, and the last has a factor above 0. There may be none.
  explicit RateSchedule(std::vector<RatePoint> points);

  /// When an arrival happens that the steady rate has at `steady_ms`. Calls come in order of time.
  double time_ms(double steady_ms);

 private:
  std::vector<RatePoint> points_;
  std::size_t passed_ = 0;       // the latest point that time has reached
  double steady_passed_ms_ = 0;  // the area under the factor up to it
};

}  // namespace servecast::workload
