#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/distribution.h"
#include "base/time.h"
#include "cluster/worker_change.h"
#include "engine/settings.h"
#include "kv/tiers/totals.h"
#include "scaling/decision.h"
#include "workload/request.h"

namespace servecast::workload {
struct AgentLog;
}

namespace servecast::report {

/// One request as its client saw it. A time is `kNever` if that did not happen; token and end
/// times include the front end's delay.
struct RequestRecord {
  Time arrival{};
  Time first_admission = kNever;
  Time first_token = kNever;
  Time second_token = kNever;
  Time last_token = kNever;
  Time end = kNever;  ///< `kNever` if it was still in flight at a time cap
  std::uint32_t session = 0;
  std::uint32_t turn = 0;
  Tokens prompt_tokens = 0;
  Tokens requested_output = 0;
  Tokens output_tokens = 0;
  Tokens first_reuse = 0;  ///< tokens hit in the cache at its first admission
  Tokens most_reuse = 0;   ///< the most over all its admissions
  std::uint32_t worker = 0;
  std::uint16_t dp_rank = 0;
  std::uint16_t policy_class = 0;  ///< counts `Setup::classes` from 1
  workload::Status status = workload::Status::kCompleted;
  workload::Reason reason = workload::Reason::kNone;

  bool completed() const { return end != kNever && status == workload::Status::kCompleted; }
  bool operator==(const RequestRecord&) const = default;
};

/// A request's way from a prefill rank to a decode rank. Its `RequestRecord` names the decode rank
/// (if `decode_placed`), and has the first admission and the reuse of the prefill pool.
struct HandoffRecord {
  Time source_held = kNever;
  Time destination_reserved = kNever;
  Time destination_activated = kNever;
  Time decode_admission = kNever;
  Time source_released = kNever;
  std::uint32_t prefill_worker = 0;
  std::uint16_t prefill_dp_rank = 0;
  bool prefill_placed = false;
  bool decode_placed = false;
  bool decode_placed_first = false;
  Tokens decode_reuse = 0;  ///< the most at a readmission on the decode rank

  bool operator==(const HandoffRecord&) const = default;
};

/// A request's way through encoders and the host. `kNever` for a stage that there is not.
struct StageRecord {
  Time encoder_ready = kNever;
  Time tokenized = kNever;
  Time frontend_ready = kNever;
  Time scheduler_received = kNever;
  Time first_token_made = kNever;
  Time first_token_detokenized = kNever;

  bool operator==(const StageRecord&) const = default;
};

/// The part of a cache hit that was not on the GPU.
struct TierReuse {
  Tokens from_host = 0;
  Tokens from_storage = 0;  ///< of those, the ones that the host first read from storage

  bool operator==(const TierReuse&) const = default;
};

/// A request at one router. A negative count is one that the router did not know.
struct RouteRecord {
  Time queued = kNever;    ///< if it waited
  Time released = kNever;  ///< and left the queue
  /// As in `routing::Decision`.
  std::int32_t selected_blocks = -1;
  std::int32_t best_blocks = -1;
  std::int32_t session_blocks = -1;
  std::int32_t session_targets = -1;
  bool placed = true;  ///< false if it was shed, or never left the queue

  Duration wait() const { return released == kNever ? Duration{} : released - queued; }
  bool operator==(const RouteRecord&) const = default;
};

/// A pre-emption, a readmission, or a retry after the loss of a worker; few requests have any.
struct Setback {
  enum class Kind : std::uint8_t { kPreemption, kReadmission, kRetry };
  workload::RequestId request = 0;
  Kind kind = Kind::kPreemption;
  Time at{};
  Tokens reused = 0;  ///< at a readmission
  engine::Role role = engine::Role::kAggregated;
  Tokens from_host = 0;  ///< of `reused`

  bool operator==(const Setback&) const = default;
};

/// What happened in a run: all that results are computed from. After a warm-up it holds only the
/// measured requests, numbered and timed from the barrier.
struct RunRecord {
  std::vector<RequestRecord> requests;  ///< by request id
  std::vector<HandoffRecord> handoffs;  ///< likewise; empty without a prefill pool
  std::vector<StageRecord> stages;      ///< likewise; empty without stages or a host loop
  std::vector<Setback> setbacks;        ///< by request id, then time
  /// At first admission, by request id; empty without tiers.
  std::vector<TierReuse> tier_reuse;
  /// For the serving pool and the prefill pool, by request id; each ends with the last request
  /// that had one. Round robin leaves them empty.
  std::vector<RouteRecord> routes;
  std::vector<RouteRecord> prefill_routes;
  /// In order of time; empty unless there are faults or a planner.
  std::vector<cluster::WorkerChange> worker_changes;
  std::vector<scaling::Decision> scaling;  ///< likewise; one for each pool at each tick
  /// At the end, and over the whole run with its warm-up.
  kv::TierTotals tiers;
  /// Over the gaps between adjacent tokens of completed requests.
  Distribution itl_ms;
  /// Over the positive gaps: tokens a second.
  Distribution user_throughput;
  std::int64_t committed_prefill_tokens = 0;
  /// The last end of a pass or a request, or the time cap or a profile's end if the run reached it.
  Time end{};
  /// Null unless the clients were agents.
  std::shared_ptr<const workload::AgentLog> agents;
  /// The requests of a warm-up, with the ids and times that the cluster knew; else null.
  std::shared_ptr<const RunRecord> warmup;

  /// What the cluster called `requests[0]`.
  workload::RequestId first_id() const { return warmup ? warmup->requests.size() : 0; }
  /// When time 0 of this record was, on the cluster's clock.
  Time start() const { return warmup ? warmup->end : Time{}; }
  TierReuse tiers_of(workload::RequestId id) const {
    return id < tier_reuse.size() ? tier_reuse[id] : TierReuse{};
  }

  RouteRecord route_of(engine::Role role, workload::RequestId id) const {
    const std::vector<RouteRecord>& all = role == engine::Role::kPrefill ? prefill_routes : routes;
    return id < all.size() ? all[id] : RouteRecord{};
  }

  /// Of a request that has `stages`.
  Time prefill_complete(workload::RequestId id) const {
    return handoffs.empty() ? stages[id].first_token_made : handoffs[id].source_held;
  }
};

}  // namespace servecast::report
