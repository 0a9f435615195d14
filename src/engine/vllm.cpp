// A pass of vLLM, and its running requests.

#include "engine/vllm.h"

#include <algorithm>

#include "engine/backends.h"

namespace servecast::engine {

using workload::Reason;

Vllm::Vllm(const Settings& settings, const Surroundings& around)
    : OffloadingScheduler(settings, around),
      reserves_bursts_(settings.rules.reserves_bursts && settings.speculation.drafts() > 0),
      lookahead_(settings.speculation.drafter_has_kv && !reserves_bursts_
                     ? settings.speculation.drafts()
                     : 0),
      watermark_blocks_(static_cast<std::int64_t>(settings.vllm.watermark * settings.blocks)),
      prefill_interval_(settings.attention_dp > 1 ? settings.vllm.prefill_schedule_interval : 1) {}

void Vllm::schedule(Pass& pass, const Group& group) {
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

bool Vllm::any_decoding() const {
  return !steady_.empty() || std::ranges::any_of(running_, [](const Sequence* sequence) {
    return sequence->computed >= sequence->prompt && !sequence->ending;
  });
}

bool Vllm::sits_out(const Sequence& sequence) const {
  return sequence.ending || awaits_token(sequence) ||
         (deferring_ && sequence.computed < sequence.prompt);
}

Tokens Vllm::chunk(const Sequence& sequence, Tokens start, Tokens budget) const {
  Tokens tokens = std::min(sequence.length() - start, budget);
  if (const Tokens most = settings_.vllm.long_prefill_threshold; most > 0)
    tokens = std::min(tokens, most);
  return states_ ? states_->chunk(sequence, start, tokens) : tokens;
}

Vllm::Step Vllm::next_step(const Sequence& sequence, Tokens budget) const {
  const Tokens tokens = chunk(sequence, sequence.computed, budget);
  if (sequence.generated == 0 || !sequence.decoding) return {tokens};
  const Tokens room = settings_.context_length - sequence.length() - 1;
  return {tokens, std::max(0, std::min({settings_.speculation.drafts(), room, budget - tokens}))};
}

std::int32_t Vllm::blocks_after(const Sequence& sequence, Step step) const {
  const Tokens speculative = reserves_bursts_ ? 0 : step.drafts + lookahead_;
  return std::max(sequence.blocks, blocks_for(sequence.computed + step.tokens + speculative));
}

std::int64_t Vllm::blocks_to_run(const Sequence& sequence, Step step) const {
  return blocks_after(sequence, step) - sequence.blocks +
         state_to_step(sequence, sequence.computed + step.tokens);
}

// Serving the steady batch in one go equals the ordered walk, unless something runs short.
bool Vllm::steady_may_go_first() const {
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

void Vllm::schedule_running(Pass& pass) {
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

bool Vllm::prepare_state(const Sequence& sequence, Step step) {
  const std::int64_t blocks = states_->prepare(sequence, sequence.computed + step.tokens);
  // A recompute without room for its token would only be pre-empted again.
  const bool recomputes = sequence.was_preempted && !sequence.decoding;
  const std::int32_t own = recomputes ? blocks_to_emit(sequence) : blocks_for(sequence.length());
  return blocks == 0 || own + blocks <= settings_.blocks;
}

void Vllm::reject_running(Sequence& sequence, Pass& pass) {
  reject(sequence, Reason::kOverKvCapacity, pass);
  release_kv(sequence);
  sequence.running = false;
  std::erase(running_, &sequence);
}

Sequence& Vllm::choose_victim() const {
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

void Vllm::run(Sequence& sequence, Step step) {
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
void Vllm::reserve_bursts(Pass& pass) {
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

std::unique_ptr<Scheduler> make_vllm(const Settings& settings, const Surroundings& around) {
  return std::make_unique<Vllm>(settings, around);
}

}  // namespace servecast::engine
