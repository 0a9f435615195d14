#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>
#include <vector>

#include "timing/operators/operator.h"

namespace servecast::timing {

/// Knots at multiples of `unit`: every one at first, and then 2^bits to each doubling.
struct Axis {
  int bits = 0;
  int doublings = 0;  ///< beyond `unit` << this, the last cell's line goes on
  double unit = 1;
  /// A cell starts one past its lower end, so that the step after a multiple of a tile is kept.
  bool has_steps = false;

  struct Place {
    std::size_t knot = 0;  ///< the one below
    double part = 0;       ///< of the way to the next
  };

  std::size_t cells() const { return cell_of(std::uint64_t{1} << doublings); }
  std::size_t knots() const { return has_steps ? 2 * cells() : cells() + 1; }

  double size_at(std::size_t knot) const {
    if (!has_steps) return unit * start_of(knot);
    return knot % 2 == 0 ? start_of(knot / 2) + 1 : start_of(knot / 2 + 1);
  }

  Place place_of(double size) const {
    const double x = has_steps ? std::max(size - 1, 0.0) : size / unit;
    const std::size_t cell = std::min(cell_of(static_cast<std::uint64_t>(x)), cells() - 1);
    const double start = start_of(cell);
    const double width = start_of(cell + 1) - start - (has_steps ? 1 : 0);
    return {has_steps ? 2 * cell : cell, width > 0 ? (x - start) / width : 0};
  }

 private:
  std::size_t cell_of(std::uint64_t x) const {
    const int shift = std::max(static_cast<int>(std::bit_width(x)) - bits - 1, 0);
    return (static_cast<std::size_t>(shift) << bits) + (x >> shift);
  }
  double start_of(std::size_t cell) const {
    const std::size_t shift = std::max<std::size_t>(cell >> bits, 1) - 1;
    return static_cast<double>((cell - (shift << bits)) << shift);
  }
};

/// A costly function of a `Size`, made cheap: it is worked out at each knot on first need, and
/// taken as linear between knots. Threads may share it.
class Lattice {
 public:
  /// The axes are those of `Size`, in order; there may be fewer.
  Lattice(std::vector<Axis> axes, std::function<double(const Size&)> function);

  std::size_t knots() const { return values_.size(); }
  Size size_at(std::size_t knot) const;

  /// Calls `visit(knot, weight)` for the knots that a size is blended from.
  template <typename Visit>
  void around(const Size& size, Visit visit) const {
    const std::array sizes = {size.count, size.length, size.prefix};
    std::array<std::pair<std::size_t, double>, 8> corners;
    corners[0] = {0, 1};
    std::size_t count = 1;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const Axis::Place place = axes_[i].place_of(sizes[i]);
      for (std::size_t j = 0; j < count; ++j) {
        corners[j].first += place.knot * strides_[i];
        if (place.part == 0) continue;
        corners[count + j] = {corners[j].first + strides_[i], corners[j].second * place.part};
        corners[j].second *= 1 - place.part;
      }
      if (place.part != 0) count *= 2;
    }
    for (std::size_t j = 0; j < count; ++j) visit(corners[j].first, corners[j].second);
  }

  double at(const Size& size) const {
    double sum = 0;
    around(size, [&](std::size_t knot, double weight) {
      const double known = values_[knot].load(std::memory_order_relaxed);
      sum += weight * (known > 0 ? known : fill(knot));
    });
    return std::max(sum, 0.0);
  }

 private:
  double fill(std::size_t knot) const;

  std::vector<Axis> axes_;
  std::array<std::size_t, 3> strides_{};
  std::function<double(const Size&)> function_;
  mutable std::vector<std::atomic<double>> values_;  ///< 0 until known; racing threads agree
};

}  // namespace servecast::timing
