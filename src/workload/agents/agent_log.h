#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "workload/agents/agent_traffic.h"
#include "workload/identity.h"

namespace servecast::workload {

/// One copy of a play in a run, and what became of it. A time is `kNever` if that did not happen.
struct PlayRun {
  struct Failure {
    Time at{};
    std::uint32_t node = 0;
    Status status = Status::kFailed;
  };

  std::uint32_t play = 0;
  std::uint32_t lane = AgentGraph::kNone;
  std::uint32_t ordinal = 0;        ///< with snapshots: how many plays its lane had before
  std::uint32_t first_session = 0;  ///< with snapshots: `Request::session` of its conversations
  Time start = kNever;              ///< its first dispatch; with snapshots, when its lane began it
  Time last_outcome = kNever;
  Time settled = kNever;             ///< when it had retired and the server held nothing of it
  std::optional<Failure> failure{};  ///< the first request that did not complete
  bool retired = false;              ///< its client has nothing left to send or to wait for
  bool cut_off = false;              ///< a profile's deadline left some of its requests unsent

  bool completed() const { return retired && !cut_off && !failure; }
};

/// The requests that fill the caches before a barrier.
struct WarmupLog {
  struct Step {
    std::uint32_t lane = 0;
    std::uint32_t ordinal = 0;  ///< within its lane
    std::uint32_t node = 0;     ///< whose prompt it sends
    Phase phase = Phase::kWarmup;
    std::optional<RequestId> id{};  ///< once it is sent
    Time quiescent = kNever;
  };

  std::vector<Step> steps;  ///< lane by lane
  std::optional<RequestId> failure{};
  Time finished = kNever;  ///< the barrier, unless there was a failure
};

struct ProfileLog {
  /// Timers were moved, so that the earliest fired at once.
  struct IdleShift {
    Time at{};
    Duration by{};
    std::uint32_t run = AgentGraph::kNone;  ///< whose timers; none for everyone's
    std::uint32_t timers = 0;
  };

  Time cutoff = kNever;  ///< nothing is sent from then on
  Time grace_deadline = kNever;
  bool closed = false;                  ///< the cutoff was reached
  Time finished = kNever;               ///< when it was closed and every request had its outcome
  std::int64_t unsettled_requests = 0;  ///< that the server still held then
  std::int64_t never_issued_requests = 0;
  std::uint64_t corpus_cursor = 0;
  std::vector<IdleShift> idle_shifts{};
};

struct LifecycleEvent {
  enum class Kind : std::uint8_t {
    kDispatch,
    kCausalTerminal,  ///< the client has the outcome
    kQuiescent,       ///< the server holds nothing of it
    kSkipped,         ///< its play failed before it was sent
    kPlayQuiescent,
  };

  Time at{};
  Kind kind = Kind::kDispatch;
  std::uint32_t run = 0;
  std::uint32_t turn = AgentGraph::kNone;  ///< as `Request::turn`; none for a whole play
  std::optional<RequestId> request{};      ///< if it was sent
  Status status = Status::kCompleted;      ///< of a terminal
};

/// What reports call an agent's request. A text that does not apply is empty.
struct AgentIdentity {
  std::string request_id;
  std::string play_id;
  std::string conversation_id;
  std::string lane_id{};
  std::string root_id{};    ///< the play's first request, if only one waits for nothing
  std::string parent_id{};  ///< the request that spawned it
  std::string cache_id{};
  std::string root_conversation_id{};
  std::string parent_conversation_id{};
};

/// What the agents of a run did. Times are on the run's own clock, which starts before any warm-up.
struct AgentLog {
  using Listener = std::function<void(const AgentLog& log, const LifecycleEvent& event)>;

  explicit AgentLog(AgentTraffic replayed);

  AgentTraffic traffic;
  /// With snapshots, in the order that they began. Otherwise one for each play, begun or not.
  std::vector<PlayRun> runs;
  std::optional<WarmupLog> warmup{};
  std::optional<ProfileLog> profile{};
  /// When the measured requests began; `kNever` if a warm-up did not get that far.
  Time start{};
  std::int64_t skipped_requests = 0;  ///< never sent, as their play had failed
  /// Lifecycle events are not kept. These two leave out the warm-up's; `listener` gets all.
  std::int64_t lifecycle_events = 0;
  std::uint64_t lifecycle_digest = 0;
  Listener listener{};

  const AgentGraph& graph() const { return *traffic.graph; }
  void note(const LifecycleEvent& event);

  // A request's turn is its node, or for a step of the warm-up, the step's number after all nodes.
  std::uint32_t turn_of_step(std::uint32_t step) const { return graph().nodes.size() + step; }
  /// Null for a measured request.
  const WarmupLog::Step* step_of(std::uint32_t turn) const;
  std::uint32_t node_of(std::uint32_t turn) const;
  Phase phase_of(std::uint32_t turn) const;
  std::uint32_t session_of(std::uint32_t run, std::uint32_t node) const;
  std::uint32_t run_of(std::uint32_t session, std::uint32_t turn) const;

  /// Where a run took up its play. Only with snapshots.
  Cut cut_of(std::uint32_t run) const;
  /// With snapshots these names say which copy is meant; otherwise they are the trace's.
  std::string play_id(std::uint32_t run) const;
  std::string request_id(std::uint32_t run, std::uint32_t node) const;
  std::string conversation_id(std::uint32_t run, std::uint32_t conversation) const;
  AgentIdentity agent_identity(std::uint32_t run, std::uint32_t turn) const;
  Identity identity(std::uint32_t session, std::uint32_t turn) const;

 private:
  std::vector<bool> has_one_root_;  // by play
};

}  // namespace servecast::workload
