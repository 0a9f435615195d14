#include "report/html/series.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace servecast::report::html {

std::size_t Bins::of(double ms) const {
  return static_cast<std::size_t>(std::clamp((ms - start_ms) / width_ms, 0.0, count - 1.0));
}

void Line::add(double at_ms, double amount, double weight) {
  Cell& cell = cells_[bins_.of(at_ms)];
  cell.amount += amount;
  cell.weight += weight;
}

void Line::spread(double from_ms, double to_ms, double amount, double weight) {
  const std::size_t first = bins_.of(from_ms);
  const std::size_t last = bins_.of(to_ms);
  if (last <= first) {
    add(from_ms, amount, weight);
    return;
  }
  for (std::size_t bin = first; bin <= last; ++bin) {
    const double edge_ms = bins_.start_ms + bins_.width_ms * bin;
    const double covered_ms =
        std::min(to_ms, edge_ms + bins_.width_ms) - std::max(from_ms, edge_ms);
    const double share = std::max(covered_ms, 0.0) / (to_ms - from_ms);
    cells_[bin].amount += amount * share;
    cells_[bin].weight += weight * share;
  }
}

std::optional<double> Line::value(std::size_t bin) const {
  const Cell& cell = cells_[bin];
  if (is_rate_) return cell.amount / (bins_.width_ms / 1000);
  return cell.weight > 0 ? std::optional(cell.amount / cell.weight) : std::nullopt;
}

Line& Series::line(std::string_view name, bool is_rate) {
  const auto found = lines_.find(name);
  if (found != lines_.end()) return found->second;
  return lines_.try_emplace(std::string(name), bins_, is_rate).first->second;
}

void Series::write(JsonStream& json) const {
  json.open('{');
  for (const auto& [name, values] : lines_) {
    json.key(name).open('[');
    for (std::size_t bin = 0; bin < bins_.count; ++bin)
      write_rounded(json.item(), values.value(bin));
    json.close(']');
  }
  json.close('}');
}

void write_rounded(JsonStream& json, std::optional<double> value) {
  json.raw(value && std::isfinite(*value) ? fmt::format("{:.6g}", *value) : "null");
}

}  // namespace servecast::report::html
