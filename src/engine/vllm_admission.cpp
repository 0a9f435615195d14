// Which requests vLLM lets in, and when.

#include <algorithm>

#include "engine/vllm.h"
#include "kv/tiers/port.h"

namespace servecast::engine {

using workload::Reason;

Reason Vllm::refusal(const workload::Request& request) const {
  const Reason reason = Scheduler::refusal(request);
  const bool unchunkable = !settings_.chunked_prefill && settings_.role != Role::kDecode &&
                           request.prompt_tokens > settings_.max_batched_tokens;
  return reason == Reason::kNone && unchunkable ? Reason::kOverTokenBudget : reason;
}

void Vllm::count_lookups() {
  if (settings_.prefix_caching) lookups_.emplace();
}

void Vllm::skip(std::int64_t passes) {
  if (retries_head_ && lookups_) [[unlikely]] {
    skip_retrying(passes, *lookups_);
  } else {
    Scheduler::skip(passes);
  }
}

// Decoding only takes blocks, so a head that did not fit never will. But a first chunk may, once
// a checkpoint is evicted and it no longer comes with a long prefix.
bool Vllm::may_admit_later() const {
  if (states_ && !settings_.vllm.reserve_full_prompt) return true;
  return prefill_interval_ > 1 || (!settings_.chunked_prefill && !waiting_.empty() &&
                                   waiting_.front()->prompt > settings_.max_batched_tokens);
}

std::optional<std::int32_t> Vllm::reserve(Sequence& sequence) {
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
void Vllm::receive(Sequence& sequence) {
  PagedScheduler::receive(sequence);
  if (!settings_.rules.plain_handoff) --sequence.computed;
}

// Each pass looks up a blocked head again, and finds less once its hit is being evicted.
void Vllm::skip_retrying(std::int64_t passes, Lookups& lookups) {
  while (passes > 0) {
    const Sequence& head = *waiting_.front();
    const kv::BlockPool::Match run = match(head, head.length());
    const std::int64_t empty = pool_->available() - pool_->idle();
    const std::int64_t alike = !states_ && run.held == run.blocks
                                   ? passes
                                   : std::max<std::int64_t>(1, steady_.steps_within(empty, passes));
    Scheduler::skip(alike);
    lookups.add({1, head.length(), look_up(head, hittable_tokens(head)).tokens}, alike);
    passes -= alike;
  }
}

void Vllm::schedule_waiting(Pass& pass) {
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

bool Vllm::schedule_parked(Pass& pass) {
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

void Vllm::resume_loaded(Pass& pass) {
  for (auto next = parked_.begin();
       next != parked_.end() && running_count() < settings_.max_sequences;) {
    Sequence& sequence = **next;
    const bool resumed = sequence.has_lease && !sequence.offload.loading &&
                         resume(sequence, pass) == Verdict::kTaken;
    next = resumed ? parked_.erase(next) : next + 1;
  }
}

Vllm::Verdict Vllm::consider(Sequence& sequence, Pass& pass) {
  if (awaits_token(sequence)) return Verdict::kBlocked;
  Reason reason = reason_it_cannot_run(sequence);
  if (reason == Reason::kNone) {
    if (budget_ == 0 && (!states_ || tiers_)) return Verdict::kBlocked;
    const Prefix hit = look_up(sequence, hittable_tokens(sequence));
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
      return try_to_admit(sequence, hit, pass);
    }
  }
  reject(sequence, reason, pass);
  return Verdict::kTaken;
}

Vllm::Verdict Vllm::try_to_admit(Sequence& sequence, const Prefix& hit, Pass& pass) {
  if (tiers_) {
    const std::int64_t spare = running_count() > 0 ? watermark_blocks_ : 0;
    if (const auto verdict = look_below(sequence, spare)) return *verdict;
  }
  if (!may_start(sequence, hit.tokens)) return Verdict::kBlocked;
  if (!fits(sequence, hit)) return blocked_by_kv();
  open(sequence, hit);
  admit(sequence, hit.tokens, pass);
  run(sequence, next_step(sequence, budget_));
  return Verdict::kTaken;
}

Vllm::Verdict Vllm::resume(Sequence& sequence, Pass& pass) {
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

Reason Vllm::reason_it_cannot_run(const Sequence& sequence) const {
  if (sequence.prompt >= settings_.context_length) return Reason::kOverContext;
  return blocks_alone(sequence) > settings_.blocks ? Reason::kOverKvCapacity : Reason::kNone;
}

std::int64_t Vllm::blocks_alone(const Sequence& sequence) const {
  return blocks_to_emit(sequence) + state_alone(sequence.length(), sequence.remaining());
}

std::int32_t Vllm::blocks_to_emit(const Sequence& sequence) const {
  return blocks_for(sequence.length() +
                    (reserves_bursts_ ? std::min(1, sequence.remaining()) : lookahead_));
}

// The last token is always computed, since its logits give the next.
Tokens Vllm::hittable_tokens(const Sequence& sequence) const {
  const bool needs_logits = sequence.limit > 0 || !settings_.rules.empty_output_shortcuts;
  const Tokens tokens = sequence.length() - (needs_logits ? 1 : 0);
  const bool drops_block = reserves_bursts_ ? settings_.state.match_unit == 0
                                            : settings_.speculation.drafter_needs_hidden_states;
  if (!drops_block) return tokens;
  return std::max(0, match(sequence, tokens).blocks - 1) * settings_.block_size;
}

bool Vllm::may_start(const Sequence& sequence, Tokens start) const {
  if (budget_ == 0 || (chunk(sequence, start, budget_) == 0 && start < sequence.length()))
    return false;
  if (deferring_ && sequence.length() - start > 1) return false;
  return settings_.chunked_prefill || sequence.prompt - start <= budget_;
}

bool Vllm::fits(const Sequence& sequence, const Prefix& hit) const {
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

void Vllm::schedule_arrived(Pass& pass) {
  // One with nothing to recompute needs no budget, but an empty budget still ends the walk.
  if (budget_ == 0 && !settings_.rules.plain_handoff) return;
  while (Sequence* sequence = take_arrived()) {
    admit(*sequence, 0, pass);
    add_row(*sequence, sequence->length() - sequence->computed, 0);
    if (budget_ == 0) return;
  }
}

}  // namespace servecast::engine
