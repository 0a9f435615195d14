#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/units.h"
#include "workload/agents/agent_traffic.h"
#include "workload/draws.h"
#include "workload/prefix_tree.h"
#include "workload/rate_schedule.h"
#include "workload/trace.h"
#include "workload/workload.h"

namespace servecast::workload {

/// The most requests in one run.
inline constexpr std::int64_t kMaxRequests = 2'000'000'000;

/// Synthetic sessions that differ. Each draws a class, and each of its turns that class's lengths.
struct Mix {
  struct Class {
    std::string name{};  ///< empty for a lone class that is only there for its lengths
    double weight = 1;
    std::int32_t priority = 0;
    Lengths input{};
    Lengths output{};
  };
  /// `Request::policy_class` counts them from 1. With none, the source's own lengths hold.
  std::vector<Class> classes{};
  std::uint64_t seed = 42;
};

/// Independent requests.
struct SyntheticRequests {
  Tokens input_tokens = 1024;
  Tokens output_tokens = 128;
  Tokens cached_prefix_tokens = 0;  ///< common to all; at most `input_tokens`
  std::int64_t count = 100;
  Mix mix{};
};

/// Chats: each turn sends the previous prompt, its output and new input.
struct SyntheticSessions {
  Tokens new_input_tokens = 1024;
  Tokens output_tokens = 128;
  std::int64_t turns = 4;
  /// The share of the opening turn's engine blocks that is common to a group of sessions.
  double shared_prefix_ratio = 0;
  std::int64_t prefix_groups = 0;
  Tokens engine_block_size = 16;
  double inter_turn_delay_ms = 0;
  std::int64_t count = 100;
  Mix mix{};
};

/// What sessions say. An independent request is a session of one turn. Agents bring their own load.
using Source =
    std::variant<SyntheticRequests, SyntheticSessions, std::shared_ptr<const Trace>, AgentTraffic>;

/// A closed loop. A session keeps its slot through think time.
struct Concurrency {
  std::int64_t slots = 10;
};
struct Poisson {
  double sessions_per_second = 1;
  std::uint64_t seed = 42;
};
/// Gaps whose standard deviation is `cv` times their mean: bursts, if that is above 1.
struct Gamma {
  double sessions_per_second = 1;
  double cv = 1;
  std::uint64_t seed = 42;
};
struct ConstantRate {
  double sessions_per_second = 1;
};
/// For a trace that has timestamps. `speedup` divides start times and think times.
struct TraceTimestamps {
  double speedup = 1;
};

/// When sessions start.
using Load = std::variant<Concurrency, Poisson, Gamma, ConstantRate, TraceTimestamps>;

struct Traffic {
  Source source;
  Load load;
  std::vector<RatePoint> rate_schedule{};  ///< for a load that has a rate
  /// If set, it changes the hints of each request. Runs on several threads may call it at once.
  std::function<void(Request&)> rehint{};
};

/// The clients of one run. `tree` must outlive them. Throws a usage error if the traffic has more
/// requests, or longer ones, than a run can hold.
std::unique_ptr<Workload> make_workload(const Traffic& traffic, PrefixTree& tree);

}  // namespace servecast::workload
