#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "perfdata/store.h"

namespace servecast::perfdata {

/// A time and what is known of it. Every member adds and scales with the time.
struct Cost {
  double ms = 0;
  double borrowed_ms = 0;  ///< the part measured on another release, backend or kernel
  double modelled_ms = 0;  ///< the part that was not measured
  double powered_ms = 0;   ///< the part whose power was measured
  double energy_wms = 0;

  static Cost modelled(double time_ms) { return {.ms = time_ms, .modelled_ms = time_ms}; }
  Cost operator+(const Cost& other) const {
    return {ms + other.ms, borrowed_ms + other.borrowed_ms, modelled_ms + other.modelled_ms,
            powered_ms + other.powered_ms, energy_wms + other.energy_wms};
  }
  Cost operator*(double factor) const {
    return {ms * factor, borrowed_ms * factor, modelled_ms * factor, powered_ms * factor,
            energy_wms * factor};
  }
  /// The same mixture, lasting `time_ms`.
  Cost lasting(double time_ms) const { return ms > 0 ? *this * (time_ms / ms) : modelled(time_ms); }
};

/// Along a table's axes.
using Position = std::array<double, kMaxAxes>;

/// How a grid answers between and beyond its rows.
struct Lookup {
  /// The speed of light, in ms. Beyond the rows, the share of it that they reach is held.
  std::function<double(const Position&)> least_ms;
  bool raises_to_least = false;              ///< whether rows that beat it are disbelieved
  std::optional<std::size_t> square_axis{};  ///< along which times grow as a square
  std::size_t tail = 1;  ///< with one axis, the rows whose median share is held past its end
};

/// The rows of one key. They may be ragged: large sizes are often absent.
class Grid {
 public:
  /// `rows` are sorted by their axes, and there is at least one.
  Grid(std::vector<Row> rows, std::size_t axes, Lookup lookup);

  /// A size below any measured costs what the smallest does.
  Cost at(Position position) const;
  bool spans(std::size_t axis, double value) const {
    return lowest_[axis] <= value && value <= highest_[axis];
  }
  double highest(std::size_t axis) const { return highest_[axis]; }
  double least_ms(const Position& position) const { return lookup_.least_ms(position); }

 private:
  std::optional<Cost> between(std::span<const Row> rows, std::size_t axis, Position position) const;
  Cost past_the_end(const Position& position) const;
  Cost from_neighbours(const Position& position) const;

  std::vector<Row> rows_;
  std::size_t axes_;
  Lookup lookup_;
  Position lowest_{};
  Position highest_{};
  std::vector<std::array<float, kMaxAxes>> logs_;  ///< of each row's position
};

/// Blends what several measurements say of a size that none has, by their shares of light's speed.
class ShareBlend {
 public:
  void add(const Cost& cost, double least_ms, double weight);
  Cost at(double least_ms) const { return mixture_.lasting(least_ms * weights_ / shares_); }

 private:
  Cost mixture_;
  double weights_ = 0;
  double shares_ = 0;
};

}  // namespace servecast::perfdata
