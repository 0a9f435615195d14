#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "cluster/ledger.h"
#include "cluster/links.h"
#include "cluster/pool.h"

namespace servecast::cluster {

/// Takes requests through a prefill pool and on to a decode pool.
///
/// vLLM and TensorRT-LLM prefill first and then reserve room on a decode rank; SGLang reserves
/// first. The KV moves once it is both computed and expected. A worker acts on a hand-off only
/// between its passes, so a full decode pool pins KV on the prefill side and holds it up.
class Handoffs {
 public:
  /// Ends a request that no decode rank will end.
  using End = std::function<void(const workload::Outcome&)>;

  Handoffs(Pool& prefill, Pool& decode, const TransferSettings& transfer, const Instant& instant,
           Ledger& ledger, Observer& observer, End end);

  void submit(const workload::Request& request);
  /// For a request that has not reached its decode rank. KV that is moving arrives first.
  void cancel(workload::RequestId id);
  void on_prefill_pass(std::uint32_t worker, std::span<const engine::Pass> passes);
  void on_decode_pass(std::uint32_t worker);
  /// A plan that notices the end of a store to a shared host frees that store's blocks. If it
  /// starts no pass, reservations are tried again here, and their workers are due once more.
  void start_decode_passes();
  /// A replica of `pool` has stopped. Returns the requests that so cannot reach a decode rank; the
  /// caller ends or retries them, once the other side has let go and it `has` them no more.
  std::vector<workload::RequestId> lose(const Pool& pool, std::uint32_t replica);
  bool has(workload::RequestId id) const { return handoffs_.contains(id); }

  Time next_event() const {
    if (!steps_.empty()) return instant_.now;
    return prefill_.has_queue() || decode_.has_queue() ? next_event_with_queues()
                                                       : links_.next_end();
  }
  /// Ends the transfers that are due, and takes every step that has become due.
  void advance();

 private:
  struct Handoff {
    workload::Request request;
    routing::Target source;
    routing::Target destination;
    engine::Sequence* held = nullptr;
    engine::Reservation reservation;
    Tokens sent = 0;
    std::int32_t transfers = 0;  // under way
    bool is_prefilling = false;
    bool is_expected = false;  // by its decode rank, which has no room for it yet
    bool is_over = false;      // all that is left is to free what it holds
  };
  enum class Action : std::uint8_t { kPrefill, kReserve, kActivate, kRelease, kAbandon, kForget };
  struct Step {
    Action action;
    workload::RequestId id;
  };

  /// By worker: the steps that wait for its pass to end.
  using Postponed = std::vector<std::vector<Step>>;

  static void postpone(Step step, Postponed& postponed, std::uint32_t worker);
  void take(Step step);
  Time next_event_with_queues() const;
  void release_queued();
  void enter_prefill(Handoff& handoff, const Placement& placement);
  void place_on_decode(Handoff& handoff);
  void enter_decode(Handoff& handoff, const Placement& placement);
  /// False if it was queued or shed.
  bool is_placed(Handoff& handoff, const Placement& placement);
  void stop_expecting(Handoff& handoff);
  void on_held(Handoff& handoff, engine::Sequence& sequence);
  void reserve(routing::Target rank);
  /// Sends what the destination lacks of the prompt's first `computed` tokens.
  void send(Handoff& handoff, Tokens computed);
  void on_transferred(workload::RequestId id);
  void activate(Handoff& handoff);
  /// Ends the request and frees whatever it holds on either side.
  void give_up(Handoff& handoff, workload::Status status, workload::Reason reason);
  /// Forgets it, if it holds nothing on either side.
  void close(Handoff& handoff);
  void resume(Postponed& postponed, std::uint32_t worker);
  void unwind(Handoff& handoff);

  Pool& prefill_;
  Pool& decode_;
  TransferSettings transfer_;
  const Instant& instant_;
  Ledger& ledger_;
  Observer& observer_;
  End end_;
  bool plain_;
  bool reserves_first_;

  std::unordered_map<workload::RequestId, Handoff> handoffs_;
  std::deque<Step> steps_;
  Postponed prefill_postponed_;
  Postponed decode_postponed_;
  Links links_;
};

}  // namespace servecast::cluster
