#include "perfdata/grid.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace servecast::perfdata {
namespace {

constexpr std::size_t kNeighbours = 4;
constexpr double kTinyMs = 1e-9;  // tables of differences have times of 0

Cost cost_of(const Row& row) {
  return {.ms = row.ms,
          .borrowed_ms = row.is_borrowed ? row.ms : 0,
          .powered_ms = row.watts > 0 ? row.ms : 0,
          .energy_wms = row.watts * row.ms};
}

Position position_of(const Row& row) {
  Position position{};
  std::ranges::copy(row.at, position.begin());
  return position;
}

float log_of(double size) { return std::log2(std::max(static_cast<float>(size), 1.0F)); }

}  // namespace

void ShareBlend::add(const Cost& cost, double least_ms, double weight) {
  mixture_ = mixture_ + cost.lasting(weight);
  weights_ += weight;
  shares_ += weight * std::max(least_ms, kTinyMs) / std::max(cost.ms, kTinyMs);
}

Grid::Grid(std::vector<Row> rows, std::size_t axes, Lookup lookup)
    : rows_(std::move(rows)),
      axes_(axes),
      lookup_(std::move(lookup)),
      lowest_(position_of(rows_.front())),
      logs_(axes > 1 ? rows_.size() : 0) {
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Position position = position_of(rows_[i]);
    if (lookup_.raises_to_least) rows_[i].ms = std::max(rows_[i].ms, least_ms(position));
    for (std::size_t axis = 0; axis < axes; ++axis) {
      lowest_[axis] = std::min(lowest_[axis], position[axis]);
      highest_[axis] = std::max(highest_[axis], position[axis]);
      if (axes > 1) logs_[i][axis] = log_of(position[axis]);
    }
  }
}

Cost Grid::at(Position position) const {
  for (std::size_t axis = 0; axis < axes_; ++axis)
    position[axis] = std::max(position[axis], lowest_[axis]);
  if (const std::optional<Cost> cost = between(rows_, 0, position)) return *cost;
  return axes_ == 1 ? past_the_end(position) : from_neighbours(position);
}

// `rows` agree on the axes before this one.
std::optional<Cost> Grid::between(std::span<const Row> rows, std::size_t axis,
                                  Position position) const {
  if (axis == axes_) return cost_of(rows.front());
  const double wanted = position[axis];
  const auto size = [axis](const Row& row) { return static_cast<double>(row.at[axis]); };
  if (wanted < size(rows.front()) || wanted > size(rows.back())) return std::nullopt;
  const auto moved_to = [&](double value) {
    Position moved = position;
    moved[axis] = value;
    return moved;
  };
  const auto cost_at = [&](double value) {
    return between(std::ranges::equal_range(rows, value, {}, size), axis + 1, moved_to(value));
  };

  const auto next = std::ranges::lower_bound(rows, wanted, {}, size);
  const double high = size(*next);
  if (high == wanted) return cost_at(high);
  const double low = size(*(next - 1));
  const std::optional<Cost> below = cost_at(low);
  const std::optional<Cost> above = cost_at(high);
  if (below && above) {
    const double part = (wanted - low) / (high - low);
    const Cost linear = *below * (1 - part) + *above * part;
    if (axis != lookup_.square_axis) return linear;
    const double root = std::lerp(std::sqrt(below->ms), std::sqrt(above->ms), part);
    return linear.lasting(root * root);
  }
  if (below) return *below * (least_ms(position) / least_ms(moved_to(low)));
  if (above) return *above * (least_ms(position) / least_ms(moved_to(high)));
  return std::nullopt;
}

Cost Grid::past_the_end(const Position& position) const {
  std::vector<Cost> costs;
  for (const Row& row : std::span(rows_).last(std::min(lookup_.tail, rows_.size())))
    costs.push_back(cost_of(row) * (least_ms(position) / least_ms(position_of(row))));
  std::ranges::sort(costs, {}, &Cost::ms);
  return costs[costs.size() / 2];
}

// Weights fall to 0 at the first row that is left out, so that the answer has no jumps.
Cost Grid::from_neighbours(const Position& position) const {
  std::array<float, kMaxAxes> logs{};
  for (std::size_t axis = 0; axis < axes_; ++axis) logs[axis] = log_of(position[axis]);
  using Neighbour = std::pair<float, std::size_t>;  // the square of its distance, and its row
  std::array<Neighbour, kNeighbours + 1> nearest{};
  nearest.fill({std::numeric_limits<float>::infinity(), 0});
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    float square = 0;
    for (std::size_t axis = 0; axis < kMaxAxes; ++axis)
      square += (logs_[i][axis] - logs[axis]) * (logs_[i][axis] - logs[axis]);
    if (square >= nearest.back().first) continue;
    nearest.back() = {square, i};
    std::ranges::sort(nearest);
  }
  const double edge = 1 / std::sqrt(nearest.back().first + 1e-9);
  ShareBlend blend;
  for (const auto& [square, i] : std::span(nearest).first(std::min(kNeighbours, rows_.size()))) {
    const double closeness = 1 / std::sqrt(square + 1e-9) - edge;
    blend.add(cost_of(rows_[i]), least_ms(position_of(rows_[i])), closeness * closeness + 1e-12);
  }
  return blend.at(least_ms(position));
}

}  // namespace servecast::perfdata
