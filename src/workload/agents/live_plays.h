#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "workload/agents/agent_log.h"
#include "workload/agents/entries.h"
#include "workload/agents/play_prompts.h"

namespace servecast::workload {

/// The plays under way: it follows their edges, sends their requests, and writes what becomes of
/// them into the log. A play is named by its place in `AgentLog::runs`, and takes room here only
/// until it has settled.
class LivePlays {
 public:
  static constexpr std::uint32_t kAll = AgentGraph::kNone;

  LivePlays(AgentLog& log, PrefixTree& tree) : log_(log), graph_(log.graph()), tree_(tree) {}

  /// Sets the timers of a play, whose floors count from `origin`.
  void start(std::uint32_t run, std::span<const Entry> entries, Time origin);

  Time next_arrival() const { return timers_.empty() ? kNever : timers_.begin()->at; }
  Request take_arrival();
  /// Sends a request of a play, which for a step of the warm-up has not started.
  Request send(std::uint32_t run, std::uint32_t turn, Time now);

  /// Takes what happened at `now`, each kind in the graph's order, to which it sorts them.
  void advance(Time now, std::span<Outcome> outcomes, std::span<RequestId> quiescent);
  /// The plays that have retired, and those that were left waiting with nothing in flight. The
  /// caller clears both.
  std::vector<std::uint32_t>& retired() { return retired_; }
  std::vector<std::uint32_t>& idled() { return idled_; }

  /// Since when a started play, or `kAll`, has had nothing in flight; `kNever` if it has, or is
  /// over.
  Time idle_since(std::uint32_t run) const;
  /// Moves the timers of a play, or of `kAll`, together so that the earliest is due now.
  ProfileLog::IdleShift pull_forward(std::uint32_t run, Time now);
  /// Drops every request that is not yet sent, and counts them.
  std::int64_t cut_off(Time now);
  /// Lets go of the plays, once nothing more is to be sent or told.
  void abandon() { plays_.clear(); }

  /// In the graph's order.
  std::vector<RequestId> in_flight() const;
  bool awaits_outcomes() const { return in_flight_ > 0; }
  /// The requests that the server still has anything of.
  std::int64_t unsettled() const { return std::ssize(sent_); }
  std::int64_t sent() const { return next_id_; }
  /// The requests of started plays that are still to be sent.
  std::int64_t unsent() const { return unsent_; }

 private:
  struct NodeState {
    Time ready{};  // so far as its floor and the edges that have fired say
    std::uint32_t waits = 0;
    bool is_unsent = false;
  };
  struct Play {
    Play(const AgentLog& log, std::uint32_t run, PrefixTree& tree);

    PlayPrompts prompts;
    std::uint32_t first_node;
    std::vector<NodeState> nodes;  // empty until it starts
    std::int64_t unsent = 0;
    std::int64_t in_flight = 0;
    std::int64_t unsettled = 0;
    Time idle_since = kNever;
  };
  struct Timer {
    Time at;
    std::uint64_t order;
    std::uint32_t run;
    std::uint32_t node;

    bool operator<(const Timer& other) const {
      return std::tie(at, order) < std::tie(other.at, other.order);
    }
  };
  struct Sent {
    std::uint64_t order;
    std::uint32_t run;
    std::uint32_t turn;
    EdgeId edge;
    bool is_answered = false;
  };

  Play& play_of(std::uint32_t run) {
    return plays_.try_emplace(run, log_, run, tree_).first->second;
  }
  std::uint64_t order_of(std::uint32_t run, std::uint32_t node) const;
  Timer timer_of(std::uint32_t run, std::uint32_t node, Time at) const {
    return {at, order_of(run, node), run, node};
  }
  Time after(Time time, double recorded_ms) const;
  void fire_edges(std::uint32_t run, std::uint32_t node, Trigger trigger, Time now);
  void end(const Outcome& outcome, Time now);
  void skip_the_rest(std::uint32_t run, Time now);
  void let_go(RequestId id, Time now);
  void review(std::uint32_t run, Time now);

  AgentLog& log_;
  const AgentGraph& graph_;
  PrefixTree& tree_;
  std::unordered_map<std::uint32_t, Play> plays_;
  std::unordered_map<RequestId, Sent> sent_;
  std::set<Timer> timers_;
  std::vector<std::uint32_t> retired_;
  std::vector<std::uint32_t> idled_;
  RequestId next_id_ = 0;
  std::int64_t unsent_ = 0;
  std::int64_t in_flight_ = 0;
  Time last_outcome_{};
};

}  // namespace servecast::workload
