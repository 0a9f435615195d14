#include "study/traffic.h"

#include <algorithm>
#include <span>
#include <vector>

#include "study/agents.h"
#include "study/mix.h"
#include "workload/agents/graph.h"

namespace servecast::study {
namespace {

using config::LoadType;
using config::SourceType;

std::int64_t longest_in(const workload::AgentGraph& graph) {
  Tokens longest = 0;
  for (const workload::AgentGraph::Node& node : graph.nodes)
    longest = std::max(longest, node.input_tokens + node.output_tokens);
  return longest;
}

std::int64_t longest_in(const workload::Trace& trace) {
  std::int64_t longest = 0;
  for (const workload::Trace::Session& session : trace.sessions) {
    std::int64_t length = 0;
    for (const auto& turn :
         std::span(trace.turns).subspan(session.first_turn, session.turn_count)) {
      length = (trace.turns_are_deltas ? length : 0) + turn.input_tokens + turn.output_tokens;
      longest = std::max(longest, length);
    }
  }
  return longest;
}

workload::Load make_load(const config::Traffic& traffic) {
  const config::Load& load = traffic.load;
  if (load.type == LoadType::kPoisson)
    return workload::Poisson{sessions_per_second(traffic), static_cast<std::uint64_t>(load.seed)};
  if (load.type == LoadType::kGamma)
    return workload::Gamma{sessions_per_second(traffic), load.cv,
                           static_cast<std::uint64_t>(load.seed)};
  if (load.type == LoadType::kConstantRate)
    return workload::ConstantRate{sessions_per_second(traffic)};
  if (load.type == LoadType::kTraceTimestamps) return workload::TraceTimestamps{load.speedup};
  return workload::Concurrency{load.concurrency};
}

std::vector<workload::RatePoint> rate_schedule(const config::Load& load) {
  std::vector<workload::RatePoint> points;
  points.reserve(load.rate_schedule.size());
  for (const config::RatePoint& point : load.rate_schedule)
    points.push_back({point.at_seconds * 1000, point.factor});
  return points;
}

}  // namespace

double sessions_per_second(const config::Traffic& traffic) {
  return traffic.source.type == SourceType::kSyntheticSession ? traffic.load.sessions_per_second
                                                              : traffic.load.requests_per_second;
}

std::int64_t longest_request(const config::Traffic& traffic,
                             const std::optional<workload::LoadedTrace>& loaded) {
  if (loaded) return loaded->graph ? longest_in(*loaded->graph) : longest_in(*loaded->trace);
  const config::Source& source = traffic.source;
  const workload::Mix mix = make_mix(traffic);
  Tokens longest = mix.classes.empty() ? source.mean_input() + source.mean_output() : 0;
  for (const workload::Mix::Class& kind : mix.classes)
    longest = std::max(longest, kind.input.max + kind.output.max);
  return std::int64_t{longest} *
         (source.type == SourceType::kSyntheticSession ? source.session.turns : 1);
}

workload::Traffic make_traffic(const config::Traffic& traffic,
                               const std::optional<workload::LoadedTrace>& loaded,
                               Tokens engine_block_size) {
  const config::Source& source = traffic.source;
  if (loaded && loaded->graph)
    return {make_agent_traffic(traffic, loaded->graph), make_load(traffic)};
  if (loaded) return {loaded->trace, make_load(traffic)};
  if (source.type == SourceType::kSyntheticSession)
    return {workload::SyntheticSessions{.new_input_tokens = source.new_input_tokens_per_turn,
                                        .output_tokens = source.output_tokens_per_turn,
                                        .turns = source.session.turns,
                                        .shared_prefix_ratio = source.session.shared_prefix_ratio,
                                        .prefix_groups = source.session.prefix_groups,
                                        .engine_block_size = engine_block_size,
                                        .inter_turn_delay_ms = source.session.inter_turn_delay_ms,
                                        .count = traffic.stop.sessions.value_or(0),
                                        .mix = make_mix(traffic)},
            make_load(traffic), rate_schedule(traffic.load)};
  return {workload::SyntheticRequests{.input_tokens = source.input_tokens,
                                      .output_tokens = source.output_tokens,
                                      .cached_prefix_tokens = source.cached_prefix_tokens,
                                      .count = traffic.stop.requests.value_or(0),
                                      .mix = make_mix(traffic)},
          make_load(traffic), rate_schedule(traffic.load)};
}

}  // namespace servecast::study
