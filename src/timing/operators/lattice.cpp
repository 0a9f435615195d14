#include "timing/operators/lattice.h"

#include <limits>
#include <utility>

namespace servecast::timing {

Lattice::Lattice(std::vector<Axis> axes, std::function<double(const Size&)> function)
    : axes_(std::move(axes)), function_(std::move(function)) {
  std::size_t count = 1;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    strides_.at(i) = count;
    count *= axes_[i].knots();
  }
  values_ = std::vector<std::atomic<double>>(count);
}

Size Lattice::size_at(std::size_t knot) const {
  std::array<double, 3> sizes{};
  for (std::size_t i = 0; i < axes_.size(); ++i)
    sizes.at(i) = axes_[i].size_at(knot / strides_.at(i) % axes_[i].knots());
  return {std::max(sizes[0], 1.0), std::max(sizes[1], 1.0), sizes[2]};
}

double Lattice::fill(std::size_t knot) const {
  const double value = std::max(function_(size_at(knot)), std::numeric_limits<double>::min());
  values_[knot].store(value, std::memory_order_relaxed);
  return value;
}

}  // namespace servecast::timing
