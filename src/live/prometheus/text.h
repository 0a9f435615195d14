#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace servecast::live {

/// One line of a metrics page.
struct Sample {
  std::string name;
  std::vector<std::pair<std::string, std::string>> labels;
  double value = 0;

  std::optional<std::string_view> label(std::string_view key) const;
};

/// Reads Prometheus's text format. Given `names`, it takes only those, and skips the rest cheaply.
/// A malformed line is passed over.
std::vector<Sample> parse_samples(std::string_view page,
                                  std::span<const std::string_view> names = {});

/// Over all labels; nothing if no sample has that name and a finite value.
std::optional<double> sum_of(std::span<const Sample> samples, std::string_view name);

}  // namespace servecast::live
