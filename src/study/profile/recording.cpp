#include "study/profile/recording.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <queue>
#include <utility>
#include <variant>
#include <vector>

#include "workload/agents/graph.h"
#include "workload/agents/play_prompts.h"
#include "workload/script.h"

namespace servecast::study {
namespace {

using workload::AgentGraph;
using workload::Path;
using workload::PrefixTree;
using Visit = std::function<void(const RecordedRequest&)>;

struct TurnTime {
  double at_ms;
  std::uint32_t session;
  std::uint32_t turn;
};

std::vector<TurnTime> turns_in_order(const workload::Trace& trace) {
  std::vector<TurnTime> order;
  order.reserve(trace.turns.size());
  for (std::uint32_t session = 0; session < trace.sessions.size(); ++session) {
    const workload::Trace::Session& recorded = trace.sessions[session];
    double at_ms = recorded.start_ms;
    for (std::uint32_t turn = 0; turn < recorded.turn_count; ++turn) {
      const std::uint32_t index = recorded.first_turn + turn;
      const double kept_ms = trace.turn_times_ms.empty() ? 0 : trace.turn_times_ms[index];
      at_ms = kept_ms > 0 ? std::max(at_ms, kept_ms) : at_ms + trace.turns[index].delay_ms;
      order.push_back({at_ms, session, turn});
    }
  }
  if (trace.has_timestamps) std::ranges::stable_sort(order, {}, &TurnTime::at_ms);
  return order;
}

/// `history` is that of the session, and is brought up to date.
RecordedRequest compose(const workload::Script& script, const TurnTime& turn, Path& history,
                        PrefixTree& tree) {
  workload::Request request;
  request.session = turn.session;
  request.turn = turn.turn;
  script.compose(request, history, tree);
  history = tree.prefix(request.tokens, request.tokens.length);
  return {turn.at_ms, request.tokens, request.prompt_tokens, request.output_tokens};
}

void each_in(const std::shared_ptr<const workload::Trace>& trace, PrefixTree& tree,
             const Visit& visit) {
  const auto script = workload::make_script(trace, workload::TraceTimestamps{});
  std::vector<Path> histories(trace->sessions.size());
  for (const TurnTime& turn : turns_in_order(*trace))
    visit(compose(*script, turn, histories[turn.session], tree));
}

template <typename Synthetic>
void each_in(const Synthetic& synthetic, PrefixTree& tree, const Visit& visit) {
  const auto script = workload::make_script(synthetic);
  for (std::uint32_t session = 0; session < script->session_count(); ++session) {
    Path history;
    for (std::uint32_t turn = 0; turn == 0 || script->next_turn(session, turn - 1, Time{}); ++turn)
      visit(compose(*script, {0, session, turn}, history, tree));
  }
}

std::vector<Path> paths_of(const AgentGraph& graph, PrefixTree& tree) {
  std::vector<Path> paths;
  paths.reserve(graph.nodes.size());
  for (std::uint32_t play = 0; play < graph.plays.size(); ++play) {
    const auto owner =
        graph.origin.ids_are_per_play ? std::optional<std::uint64_t>(play) : std::nullopt;
    workload::PlayPrompts prompts(graph, play, owner, tree);
    const AgentGraph::Range nodes = graph.plays[play].nodes;
    for (std::uint32_t index = nodes.first; index < nodes.end(); ++index) {
      const AgentGraph::Node& node = graph.nodes[index];
      const Path prompt = prompts.prompt(index);
      paths.push_back(node.has_output_ids
                          ? tree.extend(prompt, {graph.output_ids(node), 1, node.output_tokens,
                                                 workload::TokenRuns::Alphabet::kTokenIds})
                          : tree.extend_private(prompt, node.output_tokens));
    }
  }
  return paths;
}

void each_in(const workload::AgentTraffic& agents, PrefixTree& tree, const Visit& visit) {
  const AgentGraph& graph = *agents.graph;
  const std::vector<Path> paths = paths_of(graph, tree);
  using Ready = std::pair<double, std::uint32_t>;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready;
  std::vector<std::uint32_t> waits(graph.nodes.size());
  std::vector<double> earliest_ms(graph.nodes.size());
  for (std::uint32_t index = 0; index < waits.size(); ++index) {
    waits[index] = graph.nodes[index].dependencies.count;
    if (waits[index] == 0) ready.emplace(graph.nodes[index].recorded_start_ms, index);
  }
  while (!ready.empty()) {
    const auto [at_ms, index] = ready.top();
    ready.pop();
    const AgentGraph::Node& node = graph.nodes[index];
    visit({at_ms, paths[index], node.input_tokens, node.output_tokens});
    for (const AgentGraph::Edge& edge : graph.dependents(node)) {
      const double taken_ms =
          edge.trigger == workload::Trigger::kDispatch ? 0 : node.recorded_api_ms;
      earliest_ms[edge.node] = std::max(earliest_ms[edge.node], at_ms + taken_ms + edge.delay_ms);
      if (--waits[edge.node] > 0) continue;
      const double recorded_ms = graph.nodes[edge.node].recorded_start_ms;
      ready.emplace(recorded_ms > 0 ? recorded_ms : earliest_ms[edge.node], edge.node);
    }
  }
}

}  // namespace

void each_request(const workload::Source& source, PrefixTree& tree, const Visit& visit) {
  std::visit([&](const auto& kind) { each_in(kind, tree, visit); }, source);
}

}  // namespace servecast::study
