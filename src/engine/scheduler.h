#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/slab.h"
#include "engine/gauges.h"
#include "engine/pass.h"
#include "engine/sequence.h"
#include "engine/settings.h"
#include "engine/states.h"
#include "engine/steady_batch.h"
#include "engine/surroundings.h"
#include "kv/tiers/job.h"

namespace servecast::engine {

/// What the ranks of a worker tell one another before a pass; each adds itself to the counts.
struct Group {
  std::int64_t pass = 0;  ///< the number of the pass being planned
  std::int64_t passes_since_idle = 0;
  std::int64_t passes_since_prefill = std::numeric_limits<std::int32_t>::max();
  int decoding_ranks = 0;
  int ranks_with_prompts = 0;
};

/// Room on a decode rank for a request's KV.
struct Reservation {
  Sequence* sequence = nullptr;
  Tokens missing_tokens = 0;  ///< in whole blocks
};

/// A request that a rank had when it was lost.
struct Casualty {
  workload::RequestId id = 0;
  Tokens generated = 0;  ///< in passes that had ended
};

/// The tokens of the requests that a rank has and does not run.
struct Backlog {
  std::int64_t prefill_tokens = 0;
  std::int64_t decode_tokens = 0;  ///< pre-empted, or on their way from a prefill rank
};

/// One rank of a serving engine. It knows nothing of time: its worker has it plan passes, and tells
/// it when they end. This class has the queues and bookkeeping that all engines share; a subclass
/// decides what runs.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  /// Why the engine's front end would turn `request` away, if it would.
  virtual workload::Reason refusal(const workload::Request& request) const;
  virtual void submit(const workload::Request& request);
  /// For a request about to be submitted: has its host pull what it lacks from that of `source`.
  void pull(const workload::Request& request, Scheduler& source, Time at);
  /// Ends the request in the next pass that it plans, unless it has ended by then.
  void cancel(workload::RequestId id) { canceled_.push_back(id); }
  bool has_work() const {
    return running_count() > 0 || !waiting_.empty() || !arrived_.empty() || !canceled_.empty() ||
           (tiers_ != nullptr && has_tier_work());
  }
  std::size_t request_count() const { return sequences_.in_use(); }
  /// It holds no request, and so all its blocks are available.
  bool drained() const;
  Gauges gauges() const;
  Backlog backlog() const;
  /// The rank is lost with the passes `in_flight`, oldest first, and can then only be destroyed.
  std::vector<Casualty> halt(std::span<const Pass* const> in_flight);
  /// Has an engine that counts its lookups do so, which may slow `skip`.
  virtual void count_lookups() {}
  const kv::Port* tiers() const { return tiers_; }

  /// Whether `plan` reads the counts of a `Group`, which every rank must then have reported to.
  virtual bool reads_group_counts() const { return false; }
  virtual void report_to(Group& /*group*/) {}
  /// `pass` stays where it is until it completes. Passes complete in the order planned; an empty
  /// one need not.
  void plan(Pass& pass, const Group& group);
  void complete(Pass& pass);

  /// Just after planning a quiet pass: how many more would follow it, if nothing arrived.
  std::int64_t quiet_passes() const;
  /// Does the work of that many quiet passes, or fewer.
  virtual void skip(std::int64_t passes);

  // A prefill rank keeps the KV of a completed request until it is released.
  void release(Sequence& held);

  // A decode rank reserves room for requests in the order that it was told to expect them.
  void expect(const workload::Request& request);
  std::optional<Reservation> reserve_next();
  /// The last `reserve_next` found no room, and none will appear in quiet passes.
  bool reservations_stalled() const { return expected_.empty() || reservation_failed_; }
  /// Its KV has arrived, after `generated` tokens were made elsewhere.
  void activate(Sequence& reserved, Tokens generated);
  /// Stops expecting a request that has no reservation yet.
  void forget(workload::RequestId id);
  /// Gives up a reservation.
  void abandon(Sequence& reserved);

 protected:
  Scheduler(const Settings& settings, const Surroundings& around);

  /// For a subclass to make its cache with.
  kv::CacheSettings cache_settings(const Surroundings& around) const;
  virtual kv::Cache& cache() const = 0;

  virtual void schedule(Pass& pass, const Group& group) = 0;
  /// Called before the requests that end in `pass` are released.
  virtual void on_complete(const Pass& /*pass*/) {}
  /// Whether planning could admit a waiting request after more steps of the steady batch alone.
  virtual bool may_admit_later() const = 0;
  /// Takes a decode rank's blocks for `sequence` and returns how many it lacked, if they fit.
  virtual std::optional<std::int32_t> reserve(Sequence& sequence) = 0;
  /// `sequence` has ended on a prefill rank, and keeps its KV for now.
  virtual void hold(Sequence& /*sequence*/) {}
  /// The KV of its prompt has arrived on a decode rank.
  virtual void receive(Sequence& sequence) = 0;
  virtual void release_kv(Sequence& sequence) = 0;
  /// `sequence`, which had not ended, is being canceled.
  virtual void on_cancel(Sequence& /*sequence*/) {}
  virtual void allocate_for_steady(std::int64_t blocks) { cache().allocate(blocks); }
  /// How many tokens the engine lets `request` generate.
  virtual Tokens output_limit(const workload::Request& request) const;

  std::int32_t blocks_for(Tokens tokens) const { return ceil_div(tokens, settings_.block_size); }
  /// The least that the state of a request takes; see `States::blocks_alone`.
  std::int64_t state_alone(Tokens length, Tokens remaining) const {
    return states_ ? states_->blocks_alone(length, remaining) : 0;
  }
  std::int64_t state_to_start(const Sequence& sequence, const States::Hit& hit) const {
    return states_ ? states_->blocks_to_start(sequence, hit) : 0;
  }
  std::int64_t state_to_receive(const Sequence& sequence) const {
    return states_ ? states_->blocks_to_receive(sequence) : 0;
  }
  std::int64_t state_to_step(const Sequence& sequence, Tokens end) const {
    return states_ ? states_->blocks_to_step(sequence, end) : 0;
  }
  std::int32_t running_count() const {
    return static_cast<std::int32_t>(running_.size()) + steady_.size();
  }
  /// In a pipeline a request's next token waits for its last.
  bool awaits_token(const Sequence& sequence) const {
    return settings_.pipeline_stages > 1 && sequence.last_pass > completed_pass_;
  }

  /// For `reserve` to fail with.
  std::nullopt_t no_room(Lack lack) {
    lack_to_reserve_ = lack;
    return std::nullopt;
  }

  /// A decode rank readmits nothing while a hand-off waits for room.
  bool may_readmit() const { return expected_.empty(); }
  /// The next request of `arrived_`, if it has a slot and no pre-empted request is ahead of it.
  Sequence* take_arrived();

  /// Moves a sequence that was taken from a queue to the end of `running_`.
  void admit(Sequence& sequence, Tokens reused, Pass& pass);
  /// Takes a sequence out of `running_` and frees its KV. The caller queues it.
  void preempt(Sequence& sequence, Pass& pass);
  void reject(Sequence& sequence, workload::Reason reason, Pass& pass) const;
  /// Gives `sequence` tokens, perhaps none, and plans its end if they are its last.
  void emit(Sequence& sequence, Tokens count, Pass& pass) const;
  /// How many of `drafts` the target accepts in this round.
  Tokens accepted_drafts(Sequence& sequence, Tokens drafts, Pass& pass) const;
  /// Queues `sequence` where the policy says, or else at the given end.
  void enqueue(Sequence& sequence, bool at_front);

  // The tiers below the GPU, in scheduler_tiers.cpp.

  /// Whether to take a new request to the waiting queue only once storage has been read for it.
  virtual bool prefetches() const { return true; }
  /// The rank has noticed that one of its transfers has ended.
  virtual void on_transfer(const kv::Job& /*job*/) {}
  /// Puts a sequence of `parked_` to sleep until there is news of a transfer.
  void sleep(Sequence& sequence);
  /// Reads the blocks of a prompt from `gpu_blocks` on to the host, if storage has `least` of them.
  /// True if the request should wait.
  bool fetch(Sequence& sequence, std::int32_t gpu_blocks, std::int32_t least);
  /// How many blocks after `gpu_blocks`, within `tokens`, could be loaded from the host now.
  std::int32_t loadable_blocks(const Sequence& sequence, std::int32_t gpu_blocks,
                               Tokens tokens) const;
  /// Loads such blocks for the request last admitted to `pass`; returns when that should end.
  Time load_in_pass(Sequence& sequence, std::int32_t gpu_blocks, std::int32_t blocks, Pass& pass);
  /// Says that the last admission of `pass` has what follows `gpu_blocks` from the host.
  void note_host_reuse(const Sequence& sequence, std::int32_t gpu_blocks, Pass& pass) const;
  /// The leading blocks of `sequence` within `tokens` that it could reuse from the GPU.
  virtual std::int32_t gpu_blocks(const Sequence& sequence, Tokens tokens) const = 0;
  kv::LeaseId new_lease() { return lease_count_++; }

  /// Gives each member of the steady batch a token, and takes their blocks.
  void step_steady(Pass& pass);
  /// Returns the steady batch to `running_`, for a rule that must see every request.
  void dissolve_steady(Pass& pass);
  /// Moves the requests that have just had a token, and will only decode, to the steady batch.
  void form_steady(Pass& pass);

  const Settings settings_;
  workload::PrefixTree& tree_;
  /// Null unless the model has recurrent or sliding-window layers. A subclass makes it.
  std::unique_ptr<States> states_;
  kv::Port* const tiers_;  ///< null if there are none
  std::deque<Sequence*> waiting_;
  /// They have left `waiting_`, or not yet joined it, to wait for transfers between tiers.
  std::vector<Sequence*> parked_;
  /// Their KV has arrived from a prefill rank; they wait for a slot.
  std::deque<Sequence*> arrived_;
  /// The running requests outside the steady batch, in order.
  std::vector<Sequence*> running_;
  SteadyBatch steady_;
  std::uint64_t next_order_ = 0;
  std::int32_t held_count_ = 0;
  std::int32_t reserved_count_ = 0;
  std::deque<Sequence*> expected_;
  std::optional<Lookups> lookups_;
  /// Off for the plain twin, and where requests do not gain one token a pass.
  const bool forms_steady_batch_;
  /// Why it last failed to admit a request, if it has admitted none since. No rule reads it.
  Lack lack_ = Lack::kNothing;

 private:
  Sequence& make_sequence(const workload::Request& request);
  void end(Sequence& sequence, workload::Status status, workload::Reason reason, Pass& pass) const;
  void end_canceled(Pass& pass);
  void tell_lack();
  bool has_tier_work() const;
  void notice_transfers(Pass& pass);
  bool prefetch(Sequence& sequence);
  /// How many blocks the steady batch may take without any effect on the tiers; -1 if it cannot
  /// even step.
  std::int64_t blocks_without_tier_events() const;
  void release_ended(const Pass& pass);
  void leave_steady(Pass& pass);
  void discard(Sequence& sequence);

  WaitListener* const wait_listener_;  // null if nobody listens
  Slab<Sequence> sequences_;
  std::vector<workload::RequestId> canceled_;
  std::size_t sequences_made_ = 0;
  kv::LeaseId lease_count_ = 0;
  std::int64_t completed_pass_ = -1;
  bool reservation_failed_ = false;
  Lack lack_to_reserve_ = Lack::kNothing;
};

std::unique_ptr<Scheduler> make_scheduler(const Settings& settings, const Surroundings& around);

}  // namespace servecast::engine
