#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/time.h"
#include "cluster/survey.h"

namespace servecast::report {

struct IntervalMean {
  double sum = 0;
  std::int64_t count = 0;

  void add(double value) {
    sum += value;
    ++count;
  }
  std::optional<double> value() const {
    return count > 0 ? std::optional(sum / static_cast<double>(count)) : std::nullopt;
  }
};

/// What the schedulers of one pool did in an interval.
struct PoolCounters {
  std::optional<engine::Lookups> lookups{};  ///< where the engine counts them
  /// SGLang's own measure, over its finished passes: tokens reused, and those plus the computed.
  std::int64_t cache_hit_tokens = 0;
  std::int64_t cache_total_tokens = 0;
  std::int64_t preemptions = 0;
};

/// Where the prompts came from of the requests that were first admitted in an interval.
struct PromptSources {
  std::int64_t requests = 0;
  std::int64_t input_tokens = 0;
  std::int64_t gpu_tokens = 0;
  std::int64_t host_tokens = 0;  ///< with those from storage

  std::int64_t uncached_tokens() const { return input_tokens - gpu_tokens - host_tokens; }
};

struct TrafficCounters {
  std::int64_t arrivals = 0;
  std::int64_t delivered_tokens = 0;
  std::int64_t committed_prefill_tokens = 0;
  PromptSources first_admission{};
  // Over the requests that completed.
  IntervalMean input_tokens{};
  IntervalMean output_tokens{};
  IntervalMean ttft_ms{};
  IntervalMean tpot_ms{};
  /// Over placements by a router that knows the caches: the share of the prompt that it expects.
  IntervalMean router_hit_rate{};
  /// One for each request in each pass that decoded it, and the draft tokens accepted in those.
  std::int64_t decodes = 0;
  std::int64_t accepted_drafts = 0;

  std::int64_t completions() const { return input_tokens.count; }
  std::optional<double> accept_length() const {
    return IntervalMean{static_cast<double>(decodes + accepted_drafts), decodes}.value();
  }
};

/// The counters of an interval and the gauges at its end, on the cluster's clock.
struct TelemetrySample {
  enum class Kind : std::uint8_t { kBaseline, kPeriodic, kFinal };

  std::int64_t ordinal = 0;
  Kind kind = Kind::kBaseline;
  bool preparation = false;  ///< it is of a warm-up
  Time start{};
  Time at{};
  const cluster::Survey& survey;
  PoolCounters prefill{};
  PoolCounters serving{};
  TrafficCounters traffic{};
};

/// The sample's survey lasts only for the call.
using OnSample = std::function<void(const TelemetrySample& sample)>;

}  // namespace servecast::report
