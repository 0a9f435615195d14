#include "workload/rate_schedule.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace servecast::workload {

RateSchedule::RateSchedule(std::vector<RatePoint> points) : points_(std::move(points)) {
  points_.insert(points_.begin(), {0, points_.empty() ? 1 : points_.front().factor});
}

double RateSchedule::time_ms(double steady_ms) {
  for (; passed_ + 1 < points_.size(); ++passed_) {
    const RatePoint& from = points_[passed_];
    const RatePoint& to = points_[passed_ + 1];
    const double area_ms = (to.at_ms - from.at_ms) * (from.factor + to.factor) / 2;
    const double left_ms = steady_ms - steady_passed_ms_;
    if (left_ms < area_ms) {
      if (left_ms <= 0) return from.at_ms;
      const double slope = (to.factor - from.factor) / (to.at_ms - from.at_ms);
      const double factor =
          std::sqrt(std::max(from.factor * from.factor + 2 * slope * left_ms, 0.0));
      return from.at_ms + 2 * left_ms / (from.factor + factor);
    }
    steady_passed_ms_ += area_ms;
  }
  return points_.back().at_ms + (steady_ms - steady_passed_ms_) / points_.back().factor;
}

}  // namespace servecast::workload
