#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace servecast {

/// A bound on a statistic of a latency, such as `p99_ttft<2s`. It is inclusive.
struct Limit {
  enum class Latency : std::uint8_t { kTtft, kTpot, kItl, kE2e };
  static constexpr double kMean = -1;
  static constexpr double kMax = 100;

  Latency latency = Latency::kTtft;
  double percentile = kMean;
  double bound_ms = 0;

  bool is_mean() const { return percentile == kMean; }
  /// `p99 TTFT`
  std::string name() const;
  /// `p99_ttft<2000ms`, which `parse_limit` reads back.
  std::string text() const;

  bool operator==(const Limit&) const = default;
};

/// Throws a usage error, which starts with `where`.
Limit parse_limit(std::string_view text, std::string_view where);

}  // namespace servecast
