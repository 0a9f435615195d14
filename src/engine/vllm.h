#pragma once

#include "engine/offloading_scheduler.h"

namespace servecast::engine {

/// vLLM's v1 scheduler. Running requests spend a pass's token budget in admission order,
/// pre-empting from the back when blocks run out; waiting requests get what is left.
class Vllm final : public OffloadingScheduler {
 public:
  Vllm(const Settings& settings, const Surroundings& around);

  workload::Reason refusal(const workload::Request& request) const override;
  void count_lookups() override;
  void skip(std::int64_t passes) override;

 protected:
  void schedule(Pass& pass, const Group& group) override;
  bool may_admit_later() const override;
  std::optional<std::int32_t> reserve(Sequence& sequence) override;
  void receive(Sequence& sequence) override;

 private:
  struct Step {
    Tokens tokens = 0;
    Tokens drafts = 0;
  };

  bool any_decoding() const;
  bool sits_out(const Sequence& sequence) const;
  Tokens chunk(const Sequence& sequence, Tokens start, Tokens budget) const;
  Step next_step(const Sequence& sequence, Tokens budget) const;
  std::int32_t blocks_after(const Sequence& sequence, Step step) const;
  std::int64_t blocks_to_run(const Sequence& sequence, Step step) const;
  bool steady_may_go_first() const;
  void schedule_running(Pass& pass);
  /// False if the step could not fit even in an empty pool.
  bool prepare_state(const Sequence& sequence, Step step);
  void reject_running(Sequence& sequence, Pass& pass);
  Sequence& choose_victim() const;
  void run(Sequence& sequence, Step step);
  void reserve_bursts(Pass& pass);

  // The waiting requests, in vllm_admission.cpp.

  void skip_retrying(std::int64_t passes, Lookups& lookups);
  void schedule_waiting(Pass& pass);
  /// False if the walk ends among them.
  bool schedule_parked(Pass& pass);
  /// A hand-off that keeps others waiting may itself be waiting for the blocks that these hold.
  void resume_loaded(Pass& pass);
  Verdict consider(Sequence& sequence, Pass& pass);
  Verdict try_to_admit(Sequence& sequence, const Prefix& hit, Pass& pass);
  /// Admits a request whose blocks have been loaded. What it cannot skip it recomputes in place.
  Verdict resume(Sequence& sequence, Pass& pass);
  workload::Reason reason_it_cannot_run(const Sequence& sequence) const;
  std::int64_t blocks_alone(const Sequence& sequence) const;
  std::int32_t blocks_to_emit(const Sequence& sequence) const override;
  Tokens hittable_tokens(const Sequence& sequence) const;
  /// Whether this pass has the budget for it, from `start` on.
  bool may_start(const Sequence& sequence, Tokens start) const;
  bool fits(const Sequence& sequence, const Prefix& hit) const;
  void schedule_arrived(Pass& pass);

  bool reserves_bursts_;
  Tokens lookahead_;
  std::int64_t watermark_blocks_;
  std::int32_t prefill_interval_;
  bool deferring_ = false;
  // The last pass that was free to prefill left requests waiting, so the next may not defer.
  bool backlog_ = false;
  // The last pass looked up the head of the queue and left it there. Only if lookups are counted.
  bool retries_head_ = false;
};

}  // namespace servecast::engine
