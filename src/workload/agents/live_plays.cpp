#include "workload/agents/live_plays.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "workload/traffic.h"

namespace servecast::workload {
namespace {

using Kind = LifecycleEvent::Kind;

std::optional<std::uint64_t> owner_of_tokens(const AgentLog& log, std::uint32_t run) {
  if (log.traffic.snapshot || log.graph().origin.ids_are_per_play) return run;
  return std::nullopt;
}

}  // namespace

LivePlays::Play::Play(const AgentLog& log, std::uint32_t run, PrefixTree& tree)
    : prompts(log.graph(), log.runs[run].play, owner_of_tokens(log, run), tree),
      first_node(log.graph().plays[log.runs[run].play].nodes.first) {}

void LivePlays::start(std::uint32_t run, std::span<const Entry> entries, Time origin) {
  Play& play = play_of(run);
  play.nodes.reserve(entries.size());
  for (const Entry& entry : entries) {
    const auto node = static_cast<std::uint32_t>(play.first_node + play.nodes.size());
    const Time floor = after(origin, entry.floor_ms);
    play.nodes.push_back({floor, entry.waits, !entry.is_history});
    if (entry.is_history) continue;
    ++play.unsent;
    if (entry.waits == 0) timers_.insert(timer_of(run, node, floor));
  }
  unsent_ += play.unsent;
  review(run, origin);
}

Request LivePlays::take_arrival() {
  ensure(!timers_.empty(), "a request is due when one is taken");
  const Timer due = *timers_.begin();
  timers_.erase(timers_.begin());
  Play& play = plays_.at(due.run);
  play.nodes[due.node - play.first_node].is_unsent = false;
  --play.unsent;
  --unsent_;
  log_.runs[due.run].start = std::min(log_.runs[due.run].start, due.at);
  fire_edges(due.run, due.node, Trigger::kDispatch, due.at);
  return send(due.run, due.node, due.at);
}

Request LivePlays::send(std::uint32_t run, std::uint32_t turn, Time now) {
  if (sent() == kMaxRequests)
    fail_run("the agents send more than {} requests, the most in one run; shorten the profile",
             kMaxRequests);
  const std::uint32_t index = log_.node_of(turn);
  const AgentGraph::Node& node = graph_.nodes[index];
  const Phase phase = log_.phase_of(turn);
  const bool is_measured = phase == Phase::kProfile;
  Request request{
      .id = next_id_++,
      .arrival = now,
      .prompt_tokens = node.input_tokens,
      .output_tokens = is_measured ? node.output_tokens : 1,
      .output_is_shared = is_measured && node.has_output_ids,
      .session = log_.session_of(run, index),
      .turn = turn,
      .has_session = graph_.conversations[node.conversation].session != AgentGraph::kNone,
      .phase = phase};
  graph_.tags.apply(node.tags, request);
  if (const std::uint32_t parent = graph_.conversations[node.conversation].parent;
      parent != AgentGraph::kNone)
    request.sibling_group = (std::uint64_t{run} + 1) << 32U | parent;
  // Copies of a play have no prefix in common.
  if (request.hints.prefix != 0 && log_.traffic.snapshot)
    request.hints.prefix += 2 * std::uint64_t{run};

  Play& play = play_of(run);
  const Path prompt = play.prompts.prompt(index);
  request.tokens = request.output_is_shared
                       ? tree_.extend(prompt, {graph_.output_ids(node), 1, node.output_tokens,
                                               TokenRuns::Alphabet::kTokenIds})
                       : tree_.extend_private(prompt, request.output_tokens);
  sent_.emplace(request.id, Sent{order_of(run, index), run, turn, request.tokens.edge});
  ++in_flight_;
  ++play.in_flight;
  ++play.unsettled;
  play.idle_since = kNever;
  log_.note({now, Kind::kDispatch, run, turn, request.id});
  return request;
}

void LivePlays::advance(Time now, std::span<Outcome> outcomes, std::span<RequestId> quiescent) {
  const auto order = [&](RequestId id) { return std::pair(sent_.at(id).order, id); };
  std::ranges::sort(outcomes, {}, [&](const Outcome& outcome) { return order(outcome.id); });
  std::ranges::sort(quiescent, {}, order);
  for (const Outcome& outcome : outcomes) end(outcome, now);
  for (const RequestId id : quiescent) let_go(id, now);
}

Time LivePlays::idle_since(std::uint32_t run) const {
  if (run == kAll) return in_flight_ == 0 ? std::max(last_outcome_, log_.start) : kNever;
  const auto play = plays_.find(run);
  return play == plays_.end() ? kNever : play->second.idle_since;
}

ProfileLog::IdleShift LivePlays::pull_forward(std::uint32_t run, Time now) {
  std::vector<Timer> moved;
  for (const Timer& timer : timers_)
    if (run == kAll || timer.run == run) moved.push_back(timer);
  const Duration by = moved.empty() ? Duration{} : moved.front().at - now;
  for (Timer& timer : moved) {
    timers_.erase(timer);
    timer.at -= by;
    Play& play = plays_.at(timer.run);
    play.nodes[timer.node - play.first_node].ready = timer.at;
    timers_.insert(timer);
  }
  return {now, by, run, static_cast<std::uint32_t>(moved.size())};
}

std::int64_t LivePlays::cut_off(Time now) {
  std::vector<std::uint32_t> runs;
  for (auto& [run, play] : plays_) {
    if (play.unsent == 0) continue;
    for (NodeState& node : play.nodes) node.is_unsent = false;
    play.unsent = 0;
    log_.runs[run].cut_off = true;
    runs.push_back(run);
  }
  timers_.clear();
  std::ranges::sort(runs);
  for (const std::uint32_t run : runs) review(run, now);
  return std::exchange(unsent_, 0);
}

std::vector<RequestId> LivePlays::in_flight() const {
  std::vector<RequestId> ids;
  for (const auto& [id, sent] : sent_)
    if (!sent.is_answered) ids.push_back(id);
  std::ranges::sort(ids, {}, [&](RequestId id) { return sent_.at(id).order; });
  return ids;
}

// Copies of a play have the same request ids, so with snapshots the older copy goes first.
std::uint64_t LivePlays::order_of(std::uint32_t run, std::uint32_t node) const {
  return (log_.traffic.snapshot ? std::uint64_t{run} << 32U : 0) + graph_.nodes[node].rank;
}

Time LivePlays::after(Time time, double recorded_ms) const {
  const Time later = time + from_ms(recorded_ms / log_.traffic.speedup);
  if (to_ms(later) > kMaxRunMs)
    fail_run("the agents' waits take the run past the limit of {} ms; check their unit", kMaxRunMs);
  return later;
}

void LivePlays::fire_edges(std::uint32_t run, std::uint32_t node, Trigger trigger, Time now) {
  Play& play = plays_.at(run);
  for (const AgentGraph::Edge& edge : graph_.dependents(graph_.nodes[node])) {
    NodeState& dependent = play.nodes[edge.node - play.first_node];
    if (edge.trigger != trigger || !dependent.is_unsent) continue;
    dependent.ready = std::max(dependent.ready, after(now, edge.delay_ms));
    if (--dependent.waits == 0) timers_.insert(timer_of(run, edge.node, dependent.ready));
  }
}

void LivePlays::end(const Outcome& outcome, Time now) {
  Sent& sent = sent_.at(outcome.id);
  ensure(!std::exchange(sent.is_answered, true), "a request ends once");
  tree_.release(sent.edge);
  --in_flight_;
  --plays_.at(sent.run).in_flight;
  last_outcome_ = now;
  log_.note({now, Kind::kCausalTerminal, sent.run, sent.turn, outcome.id, outcome.status});
  if (log_.step_of(sent.turn)) return;

  PlayRun& result = log_.runs[sent.run];
  result.last_outcome = now;
  if (outcome.status == Status::kCompleted) {
    fire_edges(sent.run, sent.turn, Trigger::kCompletion, now);
  } else if (!result.failure) {
    result.failure = {now, sent.turn, outcome.status};
    skip_the_rest(sent.run, now);
  }
  review(sent.run, now);
}

void LivePlays::skip_the_rest(std::uint32_t run, Time now) {
  Play& play = plays_.at(run);
  for (std::uint32_t i = 0; i < play.nodes.size(); ++i) {
    NodeState& node = play.nodes[i];
    if (!std::exchange(node.is_unsent, false)) continue;
    if (node.waits == 0) timers_.erase(timer_of(run, play.first_node + i, node.ready));
    log_.note({now, Kind::kSkipped, run, play.first_node + i});
  }
  log_.skipped_requests += play.unsent;
  unsent_ -= std::exchange(play.unsent, 0);
}

void LivePlays::let_go(RequestId id, Time now) {
  const Sent sent = sent_.extract(id).mapped();
  ensure(sent.is_answered, "a request has its outcome before it is quiescent");
  log_.note({now, Kind::kQuiescent, sent.run, sent.turn, id});
  --plays_.at(sent.run).unsettled;
  if (log_.runs[sent.run].retired) review(sent.run, now);
}

/// Notes whether a play has just gone idle, retired or settled.
void LivePlays::review(std::uint32_t run, Time now) {
  Play& play = plays_.at(run);
  if (play.in_flight > 0) return;
  if (play.unsent > 0) {
    play.idle_since = now;
    idled_.push_back(run);
    return;
  }
  play.idle_since = kNever;
  if (!std::exchange(log_.runs[run].retired, true)) retired_.push_back(run);
  if (play.unsettled > 0) return;
  log_.runs[run].settled = now;
  log_.note({now, Kind::kPlayQuiescent, run});
  plays_.erase(run);
}

}  // namespace servecast::workload
