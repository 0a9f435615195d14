#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/explain/cause.h"
#include "report/explain/time_log.h"
#include "report/prediction.h"

namespace servecast::report {

enum class Latency : std::uint8_t { kTtft, kTpot, kEndToEnd };

struct LatencyName {
  Latency latency;
  std::string_view key;
  std::string_view label;
};

inline constexpr auto kLatencies = std::to_array<LatencyName>({
    {Latency::kTtft, "ttft", "TTFT"},
    {Latency::kTpot, "tpot", "TPOT"},
    {Latency::kEndToEnd, "e2e_latency", "latency"},
});

constexpr const LatencyName& names_of(Latency latency) {
  return kLatencies.at(static_cast<std::size_t>(latency));
}

/// The requests at or above the 99th percentile of one latency.
struct Tail {
  struct Part {
    Cause cause{};
    double mean_ms = 0;  ///< of a request; for TPOT, of a token
    double share = 0;
    std::size_t pool = 0;  ///< of `Setup::roles`: the one that most of it is down to
  };
  struct Worker {
    std::uint32_t index = 0;
    std::int64_t requests = 0;
    double slowdown = 1;  ///< the most that faults slowed it
  };

  Latency latency{};
  std::int64_t requests = 0;
  double mean_ms = 0;
  std::vector<Part> causes{};  ///< those that took any time, the largest first
  /// The shortest period in which four fifths of them arrived, and how many did.
  double from_ms = 0;
  double to_ms = 0;
  std::int64_t requests_then = 0;
  /// Where they were in `pool`, that of the first cause; the most first.
  std::size_t pool = 0;
  std::vector<Worker> workers{};
  /// The share of their time in the queue in which the rank had no free slot.
  double slotless_share = 0;
  std::int64_t mean_prompt_tokens = 0;

  Part part(Cause cause) const;
};

/// The figures by which remedies are compared.
struct Attained {
  std::array<std::optional<double>, kLatencies.size()> p99_ms{};
  std::optional<double> sla_share{};
  /// The most that any of `Setup::limits` reached, as a multiple of its bound; 0 if there is none.
  double of_limits = 0;
  double gpus = 0;  ///< under a planner the mean, to a tenth
  std::int64_t rejected = 0;

  bool holds_limits() const { return of_limits <= 1; }
  std::optional<double> p99_of(Latency latency) const {
    return p99_ms.at(static_cast<std::size_t>(latency));
  }
};

/// A change to the deployment, and what a run with it gave.
struct Remedy {
  std::string change;                   ///< such as `4 workers in place of 2`
  std::vector<std::string> settings{};  ///< each `PATH=VALUE`
  std::vector<std::string> flags{};     ///< the same, to add to the end of the command
  Cause cause{};                        ///< that it was tried for
  Attained attained{};
  double improvement = 0;  ///< the share of the focus's p99 that it removes
};

/// A change with which the deployment could not be built or run.
struct FailedRemedy {
  std::string change;
  std::string error;
};

/// Why a run's slowest requests were slow, and what would help.
struct Explanation {
  TimeLog log;
  /// Of the latencies that were measured; the first is the focus, the one that matters most.
  std::vector<Tail> tails{};
  bool misses_limit = false;  ///< the focus was chosen because a limit on it is missed
  Attained attained{};
  std::vector<Remedy> remedies{};  ///< those that help, the best first
  std::vector<Remedy> no_help{};
  std::vector<FailedRemedy> failed{};

  const Tail& focus() const { return tails.front(); }
};

/// All but the remedies, for a run in which some request completed with a token.
Explanation diagnose(const Prediction& prediction, TimeLog log);

Attained attained_by(const Prediction& prediction);

/// Sorts remedies that have been simulated into those that help and those that do not.
void rank_remedies(std::vector<Remedy> tried, Explanation& explanation);

}  // namespace servecast::report
