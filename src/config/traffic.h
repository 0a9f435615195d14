#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "config/agents.h"
#include "config/topology.h"

/// The `traffic` section of a `Scenario`.
namespace servecast::config {

enum class SourceType : std::uint8_t { kSynthetic, kSyntheticSession, kTrace };
enum class TraceFormat : std::uint8_t { kMooncake, kMooncakeDelta };
enum class TimeUnit : std::uint8_t { kSeconds, kMilliseconds, kMicroseconds, kNanoseconds };
enum class LoadType : std::uint8_t { kConcurrency, kPoisson, kConstantRate, kTraceTimestamps };

struct Session {
  int turns = 0;
  double shared_prefix_ratio = 0;
  std::int64_t prefix_groups = 0;
  double inter_turn_delay_ms = 0;
};

struct Source {
  SourceType type{};

  Tokens input_tokens = 0;
  Tokens output_tokens = 0;
  Tokens cached_prefix_tokens = 0;

  Tokens new_input_tokens_per_turn = 0;
  Tokens output_tokens_per_turn = 0;
  Session session;

  std::vector<std::string> paths;  ///< resolved; they may not exist
  TraceFormat format{};
  Tokens block_size = 0;
  std::optional<TimeUnit> time_unit;
  bool skip_bad_rows = false;

  Images images;
};

struct Load {
  LoadType type{};
  std::int64_t concurrency = 0;
  double requests_per_second = 0;  ///< of a synthetic source
  double sessions_per_second = 0;  ///< of a session source
  std::int64_t seed = 0;
  double speedup = 0;
};

struct Stop {
  std::optional<std::int64_t> requests;  ///< set for a synthetic source
  std::optional<std::int64_t> sessions;  ///< set for a session source
  /// Of either key of that name. Loading turns it into one of the counts above, and unsets it.
  std::optional<double> per_load_unit;
  std::optional<double> max_virtual_time_seconds;
};

struct Traffic {
  Source source;
  Load load;
  Stop stop;
  Agents agents;
};

}  // namespace servecast::config
