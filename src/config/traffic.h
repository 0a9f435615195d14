#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/trace_format.h"
#include "base/units.h"
#include "config/agents.h"
#include "config/topology.h"

/// The `traffic` section of a `Scenario`.
namespace servecast::config {

enum class SourceType : std::uint8_t { kSynthetic, kSyntheticSession, kTrace };
enum class DistributionType : std::uint8_t { kLognormal, kNormal, kExponential, kUniform };
enum class LoadType : std::uint8_t {
  kConcurrency,
  kPoisson,
  kConstantRate,
  kTraceTimestamps,
  kGamma
};

struct Session {
  int turns = 0;
  double shared_prefix_ratio = 0;
  std::int64_t prefix_groups = 0;
  double inter_turn_delay_ms = 0;
};

/// Of lengths. Their mean is the length beside it.
struct Distribution {
  DistributionType type{};
  double stddev = 0;
  Tokens min = 0;
  std::optional<Tokens> max;
};

struct Source {
  SourceType type{};

  Tokens input_tokens = 0;
  Tokens output_tokens = 0;
  Tokens cached_prefix_tokens = 0;

  Tokens new_input_tokens_per_turn = 0;
  Tokens output_tokens_per_turn = 0;
  Session session;

  std::optional<Distribution> input_distribution;
  std::optional<Distribution> output_distribution;
  std::int64_t seed = 0;

  std::vector<std::string> paths;  ///< resolved; they may not exist
  TraceFormat format{};
  Tokens block_size = 0;  ///< 0 while it is left to the trace
  NestedTimes nested_timestamp_basis{};
  std::optional<TimeUnit> time_unit;
  bool skip_bad_rows = false;

  Images images;

  /// What a request or a turn of a synthetic source adds.
  Tokens mean_input() const {
    return type == SourceType::kSyntheticSession ? new_input_tokens_per_turn : input_tokens;
  }
  Tokens mean_output() const {
    return type == SourceType::kSyntheticSession ? output_tokens_per_turn : output_tokens;
  }
};

struct RatePoint {
  double at_seconds = 0;
  double factor = 0;
};

struct Load {
  LoadType type{};
  std::int64_t concurrency = 0;
  double requests_per_second = 0;  ///< of a synthetic source
  double sessions_per_second = 0;  ///< of a session source
  std::int64_t seed = 0;
  double cv = 0;
  std::vector<RatePoint> rate_schedule;
  double speedup = 0;

  bool has_rate() const {
    return type != LoadType::kConcurrency && type != LoadType::kTraceTimestamps;
  }
};

struct Stop {
  std::optional<std::int64_t> requests;  ///< set for a synthetic source
  std::optional<std::int64_t> sessions;  ///< set for a session source
  /// Of either key of that name. Loading turns it into one of the counts above, and unsets it.
  std::optional<double> per_load_unit;
  std::optional<double> max_virtual_time_seconds;
};

struct ClassSla {
  std::optional<double> ttft_ms;
  std::optional<double> itl_ms;
  std::optional<double> e2e_ms;
};

/// Where it has no length it takes the source's, with that one's distribution.
struct RequestClass {
  std::string name;
  double weight = 0;
  std::int32_t priority = 0;
  std::optional<ClassSla> sla;
  std::optional<Tokens> input_tokens;
  std::optional<Tokens> output_tokens;
  std::optional<Distribution> input_distribution;
  std::optional<Distribution> output_distribution;
};

struct Traffic {
  Source source;
  Load load;
  Stop stop;
  Agents agents;
  std::vector<RequestClass> classes;
};

struct Scenario;

/// Checks distributions, classes and the rate schedule, and fills in the means that they imply.
void settle_mix(Scenario& scenario);

}  // namespace servecast::config
