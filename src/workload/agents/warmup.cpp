#include "workload/agents/warmup.h"

namespace servecast::workload {
namespace {

constexpr std::uint32_t kRepeats = 10;

std::uint32_t earliest_live_node(const AgentGraph& graph, const Cut& cut) {
  const std::vector<Entry> entries = enter_at(graph, cut);
  const AgentGraph::Range nodes = graph.plays[cut.play].nodes;
  const auto order = [&](std::uint32_t node) {
    return std::tuple(entries[node - nodes.first].is_history, graph.nodes[node].recorded_start_ms,
                      graph.nodes[node].rank);
  };
  std::uint32_t earliest = nodes.first;
  for (std::uint32_t node = nodes.first; node < nodes.end(); ++node)
    if (order(node) < order(earliest)) earliest = node;
  return earliest;
}

}  // namespace

Warmup::Warmup(const Snapshot& snapshot, const AgentLog& log, WarmupLog& result, LivePlays& plays)
    : log_(log), result_(result), plays_(plays) {
  for (std::uint32_t lane = 0; lane < snapshot.cuts.size(); ++lane) {
    ready_.insert(result_.steps.size());
    std::vector<std::uint32_t> nodes = primers(log.graph(), snapshot.cuts[lane]);
    std::uint32_t ordinal = 0;
    for (const std::uint32_t node : nodes)
      result_.steps.push_back({lane, ordinal++, node, Phase::kPrimer});
    if (nodes.empty()) nodes.push_back(earliest_live_node(log.graph(), snapshot.cuts[lane]));
    for (std::uint32_t i = 0; i < kRepeats; ++i)
      result_.steps.push_back({lane, ordinal++, nodes[i % nodes.size()], Phase::kWarmup});
  }
}

Request Warmup::take_arrival() {
  const std::uint32_t step = ready_.extract(ready_.begin()).value();
  const Request request = plays_.send(result_.steps[step].lane, log_.turn_of_step(step), now_);
  result_.steps[step].id = request.id;
  step_of_.push_back(step);
  return request;
}

void Warmup::advance(Time now, std::span<const Outcome> outcomes,
                     std::span<const RequestId> quiescent) {
  now_ = now;
  for (const Outcome& outcome : outcomes) {
    if (outcome.status != Status::kCompleted && !result_.failure) result_.failure = outcome.id;
    const std::uint32_t next = step_of_[outcome.id] + 1;
    if (next < result_.steps.size() && result_.steps[next].ordinal > 0) ready_.insert(next);
  }
  if (result_.failure) ready_.clear();
  for (const RequestId id : quiescent) result_.steps[step_of_[id]].quiescent = now;
}

}  // namespace servecast::workload
