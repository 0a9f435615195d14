// vLLM's v1 scheduler. Running requests spend a pass's token budget in admission order, pre-empting
// from the back when blocks run out; waiting requests get what is left.

#include <algorithm>

#include "engine/backends.h"
#include "engine/offloading_scheduler.h"
#include "kv/tiers/port.h"

namespace servecast::engine {
namespace {

using workload::Reason;

class Vllm final : public OffloadingScheduler {
 public:
  Vllm(const Settings& settings, const Surroundings& around)
      : OffloadingScheduler(settings, around),
        reserves_bursts_(settings.rules.reserves_bursts && settings.speculation.drafts() > 0),
        lookahead_(settings.speculation.drafter_has_kv && !reserves_bursts_
                       ? settings.speculation.drafts()
                       : 0),
        watermark_blocks_(static_cast<std::int64_t>(settings.vllm.watermark * settings.blocks)),
        prefill_interval_(settings.attention_dp > 1 ? settings.vllm.prefill_schedule_interval : 1) {
  }

  Reason refusal(const workload::Request& request) const override {
    const Reason reason = Scheduler::refusal(request);
    const bool unchunkable = !settings_.chunked_prefill && settings_.role != Role::kDecode &&
                             request.prompt_tokens > settings_.max_batched_tokens;
    return reason == Reason::kNone && unchunkable ? Reason::kOverTokenBudget : reason;
  }

  void count_lookups() override {
    if (settings_.prefix_caching) lookups_.emplace();
  }

  void skip(std::int64_t passes) override {
    if (retries_head_ && lookups_) [[unlikely]] {
      skip_retrying(passes, *lookups_);
    } else {
      Scheduler::skip(passes);
    }
  }

 protected:
  void schedule(Pass& pass, const Group& group) override {
    start_pass();
    retries_head_ = false;
    deferring_ = prefill_interval_ > 1 && group.passes_since_idle % prefill_interval_ != 0 &&
                 !backlog_ && any_decoding();
    if (!steady_may_go_first()) dissolve_steady(pass);
    budget_ -= steady_.size();
    step_steady(pass);
    schedule_running(pass);
    if (pass.preempted.empty()) {
      if (may_readmit()) {
        schedule_waiting(pass);
      } else if (!parked_.empty()) {
        resume_loaded(pass);
      }
      schedule_arrived(pass);
      if (!deferring_) backlog_ = !waiting_.empty();
    }
    if (rows_.empty()) return;
    if (tiers_) store_rows();
    price_prefills(pass);
    if (reserves_bursts_) reserve_bursts(pass);
    emit_tokens(pass);
    if (reserves_bursts_)
      for (const Row& row : rows_)
        if (row.sequence->decoding) grow(*row.sequence, blocks_for(row.sequence->length()));
    form_steady(pass);
  }

  // Decoding only takes blocks, so a head that did not fit never will. But a first chunk may, once
  // a checkpoint is evicted and it no longer comes with a long prefix.
  bool may_admit_later() const override {
    if (states_ && !settings_.vllm.reserve_full_prompt) return true;
    return prefill_interval_ > 1 || (!settings_.chunked_prefill && !waiting_.empty() &&
                                     waiting_.front()->prompt > settings_.max_batched_tokens);
  }

  std::optional<std::int32_t> reserve(Sequence& sequence) override {
    if (running_count() >= settings_.max_sequences) return no_room(Lack::kSlots);
    const auto hit = match(sequence, sequence.prompt);
    const std::int32_t blocks = blocks_for(sequence.prompt);
    if (blocks - hit.held + state_to_receive(sequence) > pool_->available())
      return no_room(Lack::kKv);
    open_to_receive(sequence, hit.blocks);
    grow(sequence, blocks);
    return blocks - hit.blocks;
  }

  // The decode rank recomputes the last prompt token, which gives it the first output token.
  void receive(Sequence& sequence) override {
    PagedScheduler::receive(sequence);
    if (!settings_.rules.plain_handoff) --sequence.computed;
  }

  std::int32_t blocks_to_emit(const Sequence& sequence) const override {
    return blocks_for(sequence.length() +
                      (reserves_bursts_ ? std::min(1, sequence.remaining()) : lookahead_));
  }

 private:
  struct Step {
    Tokens tokens = 0;
    Tokens drafts = 0;
  };

  // Each pass looks up a blocked head again, and finds less once its hit is being evicted.
  void skip_retrying(std::int64_t passes, Lookups& lookups) {
    while (passes > 0) {
      const Sequence& head = *waiting_.front();
      const kv::BlockPool::Match run = match(head, head.length());
      const std::int64_t empty = pool_->available() - pool_->idle();
      const std::int64_t alike =
          !states_ && run.held == run.blocks
              ? passes
              : std::max<std::int64_t>(1, steady_.steps_within(empty, passes));
      Scheduler::skip(alike);
      lookups.add({1, head.length(), look_up(head, hittable_tokens(head)).tokens}, alike);
      passes -= alike;
    }
  }

  bool any_decoding() const {
    return !steady_.empty() || std::ranges::any_of(running_, [](const Sequence* sequence) {
      return sequence->computed >= sequence->prompt && !sequence->ending;
    });
  }

  bool sits_out(const Sequence& sequence) const {
    return sequence.ending || awaits_token(sequence) ||
           (deferring_ && sequence.computed < sequence.prompt);
  }

  Tokens chunk(const Sequence& sequence, Tokens start, Tokens budget) const {
    Tokens tokens = std::min(sequence.length() - start, budget);
    if (const Tokens most = settings_.vllm.long_prefill_threshold; most > 0)
      tokens = std::min(tokens, most);
    return states_ ? states_->chunk(sequence, start, tokens) : tokens;
  }

  Step next_step(const Sequence& sequence, Tokens budget) const {
    const Tokens tokens = chunk(sequence, sequence.computed, budget);
    if (sequence.generated == 0 || !sequence.decoding) return {tokens};
    const Tokens room = settings_.context_length - sequence.length() - 1;
    return {tokens, std::max(0, std::min({settings_.speculation.drafts(), room, budget - tokens}))};
  }

  std::int32_t blocks_after(const Sequence& sequence, Step step) const {
    const Tokens speculative = reserves_bursts_ ? 0 : step.drafts + lookahead_;
    return std::max(sequence.blocks, blocks_for(sequence.computed + step.tokens + speculative));
  }

  std::int64_t blocks_to_run(const Sequence& sequence, Step step) const {
    return blocks_after(sequence, step) - sequence.blocks +
           state_to_step(sequence, sequence.computed + step.tokens);
  }

  // Serving the steady batch in one go equals the ordered walk, unless something runs short.
  bool steady_may_go_first() const {
    if (steady_.empty()) return true;
    Tokens budget = settings_.max_batched_tokens - steady_.size();
    if (budget < 0) return false;
    std::int64_t blocks = steady_.new_blocks();
    for (const Sequence* sequence : running_) {
      if (sits_out(*sequence)) continue;
      const Step step = next_step(*sequence, settings_.max_batched_tokens);
      // With tiers it matters who gets a block that is still being stored.
      const bool minds_order = step.tokens > budget || (tiers_ != nullptr && !sequence->decoding);
      if (minds_order && sequence->order + 1 != next_order_) return false;
      const Tokens tokens = std::min(step.tokens, budget);
      blocks += blocks_to_run(*sequence, {tokens});
      budget -= tokens;
    }
    return blocks <= pool_->available();
  }

  void schedule_running(Pass& pass) {
    for (std::size_t i = 0; i < running_.size() && budget_ > 0; ++i) {
      Sequence& sequence = *running_[i];
      if (sits_out(sequence)) continue;
      const Step step = next_step(sequence, budget_);
      if (step.tokens == 0 && sequence.computed < sequence.length()) continue;
      if (states_ && !prepare_state(sequence, step)) {
        reject_running(sequence, pass);
        --i;
        continue;
      }
      while (blocks_to_run(sequence, step) > pool_->available()) {
        Sequence& victim = choose_victim();
        if (victim.order < sequence.order) --i;
        if (tiers_) await_store(victim);
        evict(victim, pass);
        if (&victim == &sequence) return;
      }
      run(sequence, step);
    }
  }

  /// False if the step could not fit even in an empty pool.
  bool prepare_state(const Sequence& sequence, Step step) {
    const std::int64_t blocks = states_->prepare(sequence, sequence.computed + step.tokens);
    // A recompute without room for its token would only be pre-empted again.
    const bool recomputes = sequence.was_preempted && !sequence.decoding;
    const std::int32_t own = recomputes ? blocks_to_emit(sequence) : blocks_for(sequence.length());
    return blocks == 0 || own + blocks <= settings_.blocks;
  }

  void reject_running(Sequence& sequence, Pass& pass) {
    reject(sequence, Reason::kOverKvCapacity, pass);
    release_kv(sequence);
    sequence.running = false;
    std::erase(running_, &sequence);
  }

  Sequence& choose_victim() const {
    Sequence* victim = &newest_running();
    if (settings_.queue_policy != QueuePolicy::kPriority) return *victim;
    for (Sequence* other : running_) {
      const bool less_urgent = other->priority != victim->priority
                                   ? other->priority < victim->priority
                                   : other->id > victim->id;
      if (less_urgent && !other->ending) victim = other;
    }
    return *victim;
  }

  void schedule_waiting(Pass& pass) {
    if (!parked_.empty() && !schedule_parked(pass)) return;
    while (!waiting_.empty() && running_count() < settings_.max_sequences) {
      Sequence& sequence = *waiting_.front();
      const Verdict verdict = consider(sequence, pass);
      if (verdict == Verdict::kBlocked) return;
      retries_head_ = false;
      waiting_.pop_front();
      if (verdict != Verdict::kParked) continue;
      parked_.push_back(&sequence);
      sleep(sequence);
    }
  }

  /// False if the walk ends among them.
  bool schedule_parked(Pass& pass) {
    const auto is_loaded = [](const Sequence* parked) { return parked->has_lease; };
    // With nothing running, only they can free the blocks that the others lack.
    if (tiers_->settings().storage || running_count() == 0)
      std::ranges::stable_partition(parked_, is_loaded);
    for (auto next = parked_.begin(); next != parked_.end();) {
      if (running_count() >= settings_.max_sequences) return false;
      Sequence& sequence = **next;
      Verdict verdict = Verdict::kParked;
      if (!sequence.offload.asleep)
        verdict = is_loaded(*next) ? resume(sequence, pass) : consider(sequence, pass);
      if (verdict == Verdict::kBlocked) return false;
      if (verdict == Verdict::kParked) sleep(sequence);
      next = verdict == Verdict::kTaken ? parked_.erase(next) : next + 1;
    }
    return true;
  }

  /// A hand-off that keeps others waiting may itself be waiting for the blocks that these hold.
  void resume_loaded(Pass& pass) {
    for (auto next = parked_.begin();
         next != parked_.end() && running_count() < settings_.max_sequences;) {
      Sequence& sequence = **next;
      const bool resumed = sequence.has_lease && !sequence.offload.loading &&
                           resume(sequence, pass) == Verdict::kTaken;
      next = resumed ? parked_.erase(next) : next + 1;
    }
  }

  Verdict consider(Sequence& sequence, Pass& pass) {
    if (awaits_token(sequence)) return Verdict::kBlocked;
    Reason reason = reason_it_cannot_run(sequence);
    if (reason == Reason::kNone) {
      if (budget_ == 0 && (!states_ || tiers_)) return Verdict::kBlocked;
      const Tokens hittable = hittable_tokens(sequence);
      const Prefix hit = look_up(sequence, hittable);
      if (lookups_) {
        lookups_->add({1, sequence.length(), hit.tokens});
        retries_head_ = !waiting_.empty() && waiting_.front() == &sequence;
      }
      if (states_ && blocks_alone(sequence) + hit.state.borrowed_blocks > settings_.blocks) {
        reason = Reason::kOverKvCapacity;
      } else if (!settings_.chunked_prefill &&
                 sequence.prompt - hit.tokens > settings_.max_batched_tokens) {
        reason = Reason::kOverTokenBudget;
      } else {
        return try_to_admit(sequence, hit, hittable, pass);
      }
    }
    reject(sequence, reason, pass);
    return Verdict::kTaken;
  }

  Verdict try_to_admit(Sequence& sequence, const Prefix& hit, Tokens hittable, Pass& pass) {
    if (tiers_) {
      const std::int64_t spare = running_count() > 0 ? watermark_blocks_ : 0;
      const bool same_hit =
          !states_ && hit.tokens + settings_.block_size <= std::min(hittable, sequence.prompt);
      const Prefix of_prompt = same_hit ? hit : look_up(sequence, sequence.prompt);
      if (const auto verdict = look_below(sequence, of_prompt, spare)) return *verdict;
    }
    if (!may_start(sequence, hit.tokens)) return Verdict::kBlocked;
    if (!fits(sequence, hit)) return blocked_by_kv();
    open(sequence, hit);
    admit(sequence, hit.tokens, pass);
    run(sequence, next_step(sequence, budget_));
    return Verdict::kTaken;
  }

  /// Admits a request whose blocks have been loaded. What it cannot skip it recomputes in place.
  Verdict resume(Sequence& sequence, Pass& pass) {
    Tokens hit = hittable_tokens(sequence);
    if (settings_.rules.recomputes_loaded_block) hit -= hit % settings_.block_size;
    hit = std::min(hit, sequence.computed);
    if (!may_start(sequence, hit)) return Verdict::kBlocked;
    if (blocks_to_emit(sequence) - sequence.blocks > pool_->available()) return blocked_by_kv();
    sequence.computed = hit;
    admit(sequence, hit, pass);
    note_host_reuse(sequence, sequence.offload.gpu_hit, pass);
    run(sequence, next_step(sequence, budget_));
    return Verdict::kTaken;
  }

  Reason reason_it_cannot_run(const Sequence& sequence) const {
    if (sequence.prompt >= settings_.context_length) return Reason::kOverContext;
    return blocks_alone(sequence) > settings_.blocks ? Reason::kOverKvCapacity : Reason::kNone;
  }

  std::int64_t blocks_alone(const Sequence& sequence) const {
    return blocks_to_emit(sequence) + state_alone(sequence.length(), sequence.remaining());
  }

  // The last token is always computed, since its logits give the next.
  Tokens hittable_tokens(const Sequence& sequence) const {
    const bool needs_logits = sequence.limit > 0 || !settings_.rules.empty_output_shortcuts;
    const Tokens tokens = sequence.length() - (needs_logits ? 1 : 0);
    const bool drops_block = reserves_bursts_ ? settings_.state.match_unit == 0
                                              : settings_.speculation.drafter_needs_hidden_states;
    if (!drops_block) return tokens;
    return std::max(0, match(sequence, tokens).blocks - 1) * settings_.block_size;
  }

  /// Whether this pass has the budget for it, from `start` on.
  bool may_start(const Sequence& sequence, Tokens start) const {
    if (budget_ == 0 || (chunk(sequence, start, budget_) == 0 && start < sequence.length()))
      return false;
    if (deferring_ && sequence.length() - start > 1) return false;
    return settings_.chunked_prefill || sequence.prompt - start <= budget_;
  }

  bool fits(const Sequence& sequence, const Prefix& hit) const {
    const std::int64_t room =
        pool_->available() + hit.whole.held - state_to_start(sequence, hit.state);
    // Alone, beside KV that hand-offs pin, it would pre-empt itself over and over.
    if (running_count() == 0) {
      const bool pinned = held_count_ > 0 || reserved_count_ > 0 || !arrived_.empty();
      const bool copies = states_ && pinned && sequence.was_preempted;
      return blocks_to_emit(sequence) + (copies ? states_->blocks_to_copy() : 0) <= room;
    }
    const Tokens end = settings_.vllm.reserve_full_prompt
                           ? sequence.length()
                           : hit.tokens + chunk(sequence, hit.tokens, budget_);
    return blocks_for(end + lookahead_) + watermark_blocks_ <= room;
  }

  void schedule_arrived(Pass& pass) {
    // One with nothing to recompute needs no budget, but an empty budget still ends the walk.
    if (budget_ == 0 && !settings_.rules.plain_handoff) return;
    while (Sequence* sequence = take_arrived()) {
      admit(*sequence, 0, pass);
      add_row(*sequence, sequence->length() - sequence->computed, 0);
      if (budget_ == 0) return;
    }
  }

  void run(Sequence& sequence, Step step) {
    if (tiers_) {
      grow_past_stores(sequence, blocks_after(sequence, step));
    } else {
      grow(sequence, blocks_after(sequence, step));
    }
    if (states_) states_->step(sequence, sequence.computed + step.tokens);
    add_row(sequence, step.tokens, step.drafts);
    publish(sequence);
  }

  // Evicts for the longest bursts that the pass could emit, whatever is then accepted.
  void reserve_bursts(Pass& pass) {
    for (;;) {
      std::int64_t blocks = 0;
      for (const Row& row : rows_) {
        const Sequence& sequence = *row.sequence;
        const Tokens burst = row.samples() ? std::min(row.drafts + 1, sequence.remaining()) : 0;
        blocks += blocks_for(sequence.length() + burst) - blocks_for(sequence.length());
        if (burst > 1) blocks += state_to_step(sequence, sequence.computed + burst - 1);
      }
      if (blocks <= pool_->available()) {
        pool_->allocate(blocks);
        pool_->free(blocks);
        return;
      }
      evict(newest_running(), pass);
    }
  }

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

}  // namespace

std::unique_ptr<Scheduler> make_vllm(const Settings& settings, const Surroundings& around) {
  return std::make_unique<Vllm>(settings, around);
}

}  // namespace servecast::engine
