#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"
#include "engine/settings.h"

namespace servecast::scaling {

/// Traffic over one interval, as seen or as forecast.
struct Demand {
  double requests = 0;
  double input_tokens = 0;  ///< of one request
  double output_tokens = 0;

  bool operator==(const Demand&) const = default;
};

/// What a planner made of one pool at one tick.
struct Decision {
  /// What had the last word.
  enum class Why : std::uint8_t {
    kSteady,
    kLoad,
    kThroughput,
    kMinimum,
    kBudget,
    kStarting,      ///< it does not grow while a worker starts
    kDraining,      ///< nor change while one drains
    kNotReporting,  ///< or is down
    kTooFewPasses,  ///< to fit their time
  };

  Time at{};
  engine::Role role = engine::Role::kAggregated;
  Why why = Why::kSteady;
  /// Workers, with those that are starting and without those that are draining.
  int from = 0;
  int to = 0;
  // The highest over its ranks.
  double kv_usage = 0;
  std::int64_t queued_prefill_tokens = 0;
  std::optional<double> ttft_ms{};
  std::optional<double> itl_ms{};
  /// At a tick of the throughput rule.
  std::optional<Demand> forecast{};

  bool operator==(const Decision&) const = default;
};

}  // namespace servecast::scaling
