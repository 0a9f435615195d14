#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace servecast::study {

/// Numbers of a run, by their keys in `prediction.json`.
struct Metrics {
  std::map<std::string, double, std::less<>> values;

  std::optional<double> find(std::string_view key) const {
    const auto found = values.find(key);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }
  /// 0 for one that the run lacks.
  double operator[](std::string_view key) const { return find(key).value_or(0); }
  /// Over the run, in which a planner may change them.
  double mean_gpus() const { return (*this)["gpu_hours"] / ((*this)["duration_ms"] / 3.6e6); }
};

}  // namespace servecast::study
