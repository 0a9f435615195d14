#include "study/profile/profile.h"

#include <algorithm>
#include <span>
#include <utility>

#include "study/profile/recording.h"
#include "study/profile/reuse.h"
#include "workload/agents/graph.h"

namespace servecast::study {
namespace {

using workload::AgentGraph;

double peak_rate(std::span<const double> times_ms, int window_s) {
  std::size_t most = 0;
  for (std::size_t first = 0, last = 0; last < times_ms.size(); ++last) {
    while (times_ms[last] - times_ms[first] >= window_s * 1e3) ++first;
    most = std::max(most, last - first + 1);
  }
  return static_cast<double>(most) / window_s;
}

std::optional<TraceProfile::Arrivals> arrivals_of(std::vector<double> times_ms) {
  std::ranges::sort(times_ms);
  TraceProfile::Arrivals arrivals{.span_ms = times_ms.back() - times_ms.front()};
  if (arrivals.span_ms == 0) return std::nullopt;
  arrivals.requests_per_second = static_cast<double>(times_ms.size()) * 1e3 / arrivals.span_ms;
  std::vector<double> gaps_ms;
  for (std::size_t next = 1; next < times_ms.size(); ++next)
    gaps_ms.push_back(times_ms[next] - times_ms[next - 1]);
  const Distribution gaps = describe(gaps_ms);
  arrivals.gap_cv = gaps.std / gaps.mean;
  for (const int window_s : {1, 10, 60})
    if (window_s * 1e3 <= arrivals.span_ms)
      arrivals.peaks.push_back({window_s, peak_rate(times_ms, window_s)});
  return arrivals;
}

void count_sessions(const workload::Trace& trace, TraceProfile& profile) {
  std::vector<double> turns;
  std::vector<double> think_times_ms;
  for (const workload::Trace::Session& session : trace.sessions) {
    if (session.name == workload::Trace::kAnonymous && session.turn_count == 1) continue;
    turns.push_back(session.turn_count);
    for (std::uint32_t turn = 1; turn < session.turn_count; ++turn)
      think_times_ms.push_back(trace.turns[session.first_turn + turn].delay_ms);
  }
  profile.turns = describe(turns);
  profile.think_time_ms = describe(think_times_ms);
}

void count_sessions(const AgentGraph& graph, TraceProfile& profile) {
  std::vector<double> turns(graph.session_count);
  std::vector<double> think_times_ms;
  for (const AgentGraph::Node& node : graph.nodes) {
    const std::uint32_t session = graph.conversations[node.conversation].session;
    if (session != AgentGraph::kNone) ++turns[session];
    for (const AgentGraph::Edge& edge : graph.dependencies(node))
      if (edge.relation == workload::Relation::kSequence) think_times_ms.push_back(edge.delay_ms);
  }
  profile.turns = describe(turns);
  profile.think_time_ms = describe(think_times_ms);
  profile.plays = std::ssize(graph.plays);
  profile.spawned_sessions = std::ranges::count_if(
      graph.conversations, [](const auto& one) { return one.parent != AgentGraph::kNone; });
}

TraceProfile::Reuse reuse_of(const ReuseCurve& curve, Tokens block_size) {
  constexpr std::int64_t kSmallestTokens = 1024;
  TraceProfile::Reuse reuse{curve.ceiling(), curve.distinct_blocks() * block_size};
  if (reuse.ceiling == 0) return reuse;
  for (const int percent : {50, 90, 99, 100})
    reuse.needs.push_back({percent, curve.blocks_for(percent / 100.0) * block_size});
  const std::int64_t enough = reuse.needs.back().cache_tokens;
  for (std::int64_t tokens = kSmallestTokens; tokens < enough; tokens *= 2)
    reuse.curve.push_back({tokens, curve.hit_rate(tokens / block_size)});
  reuse.curve.push_back({enough, reuse.ceiling});
  return reuse;
}

}  // namespace

TraceProfile profile_trace(const workload::LoadedTrace& trace, const ProfileOptions& options,
                           const Progress& progress) {
  constexpr std::size_t kRequestsPerReport = 4096;
  TraceProfile profile{options, trace.notes};
  workload::PrefixTree tree;
  std::optional<ReuseCurve> curve;
  const workload::Source source =
      trace.graph ? workload::Source(workload::AgentTraffic{trace.graph}) : trace.trace;
  if (shows_reuse(source)) curve.emplace(tree, options.block_size);
  std::vector<double> times_ms;
  std::vector<double> inputs;
  std::vector<double> outputs;
  each_request(source, tree, [&](const RecordedRequest& request) {
    times_ms.push_back(request.at_ms);
    inputs.push_back(request.prompt_tokens);
    outputs.push_back(request.output_tokens);
    if (curve) curve->add(request);
    if (inputs.size() % kRequestsPerReport == 0)
      progress("profiling",
               static_cast<double>(inputs.size()) / static_cast<double>(trace.notes.requests));
  });
  profile.input_tokens = describe(inputs);
  profile.output_tokens = describe(outputs);
  if (trace.graph || trace.trace->has_timestamps)
    profile.arrivals = arrivals_of(std::move(times_ms));
  if (trace.graph)
    count_sessions(*trace.graph, profile);
  else
    count_sessions(*trace.trace, profile);
  if (curve) profile.reuse = reuse_of(*curve, options.block_size);
  return profile;
}

}  // namespace servecast::study
