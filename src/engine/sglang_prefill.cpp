// How SGLang builds a prefill batch: its PrefillAdder.

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/queue_order.h"
#include "engine/sglang.h"

namespace servecast::engine {
namespace {

using workload::Reason;

/// Admission counts no more of a request's output than this.
constexpr Tokens kMostReservedOutput = 4096;

Tokens reserved_output(const Sequence& sequence) {
  return std::min(sequence.remaining(), kMostReservedOutput);
}

}  // namespace

bool Sglang::try_prefill(Pass& pass, const Group& group) {
  if (!has_prompts()) return false;
  if (!chunked_ && !has_slot()) {
    lack_ = Lack::kSlots;
    full_ = !loose_ && settings_.role != Role::kPrefill;
    return false;
  }
  const bool batch_was_empty = running_count() == (chunked_ ? 1 : 0);
  batch_.clear();
  Budget budget = open_budget();
  if (chunked_) add_chunked(budget, pass);
  if (!chunked_ && may_readmit()) {
    order_queue(waiting_, settings_, tree_, caching_ ? cache_.get() : nullptr, group.pass);
    add_waiting(budget, pass);
  }
  if (chunked_ || batch_was_empty) full_ = false;
  if (batch_.empty()) return false;
  pass.prefills = true;
  if (settings_.sglang.mixed_chunk && decode_pages() <= cache_->available()) {
    if (std::exchange(finished_, 0) > 0) full_ = false;
    decode_rows(pass);
  }
  finish_prefills(pass);
  if (states_) settle_states();
  return true;
}

// A native prefill rank frees a slot only once the request's KV has been sent.
bool Sglang::has_slot() const {
  const std::int32_t sending = settings_.rules.plain_handoff ? 0 : held_count_;
  return running_count() + finished_ + sending < settings_.max_sequences;
}

Sglang::Budget Sglang::open_budget() const {
  std::int64_t output = 0;
  Tokens riders = steady_.size();
  steady_.for_each(
      [&](Tokens /*length*/, Tokens left) { output += std::min(left, kMostReservedOutput); });
  for (const Sequence* sequence : running_) {
    if (sequence->decoding) output += reserved_output(*sequence);
    if (decodes(*sequence)) ++riders;
  }
  if (!settings_.sglang.mixed_chunk) riders = 0;
  const auto memory = static_cast<double>(cache_->available() * settings_.block_size - riders);
  return {
      memory - new_token_ratio() * static_cast<double>(output), chunk_size_ - riders,
      loose_ ? std::numeric_limits<Tokens>::max() : settings_.sglang.max_prefill_tokens - riders};
}

void Sglang::add_chunked(Budget& budget, Pass& pass) {
  Sequence& sequence = *chunked_;
  if (loose_) {
    add_chunk_tested(sequence, budget, pass);
  } else {
    const auto room = static_cast<double>(cache_->available() * settings_.block_size);
    const double most = std::min({budget.memory >= 1 ? budget.memory : room, room,
                                  static_cast<double>(std::max(0, budget.chunk))});
    Tokens tokens = sequence.length() - sequence.computed;
    if (tokens > most) tokens = static_cast<Tokens>(most);
    if (tokens > 0) take(sequence, tokens, budget, pass);
  }
  if (batch_.empty() && !others_hold_kv(&sequence)) {
    chunked_ = nullptr;
    reject(sequence, Reason::kOverKvCapacity, pass);
  }
}

void Sglang::add_waiting(Budget& budget, Pass& pass) {
  while (!waiting_.empty() && !chunked_ && budget.chunk > 0 && budget.input > 0) {
    Sequence& sequence = *waiting_.front();
    if (awaits_token(sequence)) return;
    Verdict verdict = Verdict::kNoMemory;
    if (has_slot())
      verdict = loose_ ? add_chunk_tested(sequence, budget, pass)
                       : add_whole_tested(sequence, budget, pass);
    if (verdict == Verdict::kNoBudget) return;
    if (verdict == Verdict::kNoMemory && others_hold_kv(nullptr)) {
      lack_ = has_slot() ? Lack::kKv : Lack::kSlots;
      full_ = !loose_ && settings_.role != Role::kPrefill;
      return;
    }
    waiting_.pop_front();
    if (verdict == Verdict::kNoMemory) reject(sequence, Reason::kOverKvCapacity, pass);
  }
}

// Locks the prefix, then asks for room for all the rest of the prompt and for the output.
Sglang::Verdict Sglang::add_whole_tested(Sequence& sequence, Budget& budget, Pass& pass) {
  const std::int64_t available_before = cache_->available();
  States::Hit hit = lock_hit(sequence);
  const Tokens loaded = tiers_ ? extend_from_host(sequence, hit) : 0;
  const std::int64_t taken = available_before - cache_->available() + state_to_start(sequence, hit);
  const double memory = budget.memory - static_cast<double>(taken * settings_.block_size + loaded);
  const Tokens rest = sequence.length() - hit.tokens;
  const bool fits = caching_ ? rest + reserved_output(sequence) + settings_.block_size < memory
                             : page_rounded(rest) <= memory && outputs_fit(sequence);
  const Tokens tokens = page_rounded(rest) <= budget.chunk
                            ? rest
                            : budget.chunk / settings_.block_size * settings_.block_size;
  const bool over_input = !settings_.chunked_prefill && !batch_.empty() && rest >= budget.input;
  if (!fits || over_input || tokens == 0) {
    unlock(sequence);
    return fits ? Verdict::kNoBudget : Verdict::kNoMemory;
  }
  budget.memory = memory;
  start(sequence, hit, loaded, pass);
  take(sequence, tokens, budget, pass);
  return Verdict::kAdded;
}

// Asks only for room for one chunk, and locks the prefix afterwards.
Sglang::Verdict Sglang::add_chunk_tested(Sequence& sequence, Budget& budget, Pass& pass) {
  const bool is_new = !sequence.has_lease;
  States::Hit hit = is_new ? look_up(sequence) : States::Hit{sequence.computed};
  const Tokens loaded = is_new && tiers_ ? extend_from_host(sequence, hit) : 0;
  const std::int64_t state_pages = is_new ? state_to_start(sequence, hit) : 0;
  const double memory =
      budget.memory - static_cast<double>(state_pages * settings_.block_size + loaded);
  const Tokens rest = sequence.length() - hit.tokens;
  const bool whole = page_rounded(rest) <= budget.chunk;
  const Tokens tokens = whole ? rest : budget.chunk / settings_.block_size * settings_.block_size;
  if (!whole && tokens <= 0) return Verdict::kNoBudget;
  if (page_rounded(tokens) + (whole ? reserved_output(sequence) : 0) >= memory)
    return Verdict::kNoMemory;
  if (is_new) lock_hit(sequence);
  // Where KV is pinned by requests that cannot be retracted, one that was admitted without room for
  // its token would be retracted and admitted again for ever.
  const bool beside_pinned = settings_.role == Role::kDecode || settings_.pipeline_stages > 1;
  const Tokens end =
      hit.tokens + tokens + (whole && beside_pinned && sequence.remaining() > 1 ? 1 : 0);
  if (blocks_for(end) - sequence.blocks + state_pages > cache_->available()) {
    if (is_new) unlock(sequence);
    return Verdict::kNoMemory;
  }
  budget.memory = memory;
  if (is_new) start(sequence, hit, loaded, pass);
  take(sequence, tokens, budget, pass);
  return Verdict::kAdded;
}

// Without a radix cache, and with outputs of known length, SGLang checks that memory lasts until
// each request ends, given what those before it free.
bool Sglang::outputs_fit(const Sequence& candidate) {
  std::int64_t room = cache_->available() * settings_.block_size - page_rounded(candidate.length());
  if (room > (longest_output_ + std::int64_t{1}) * (running_count() + 1)) return true;
  outputs_.assign({{candidate.remaining(), candidate.length()}});
  steady_.for_each([&](Tokens length, Tokens left) { outputs_.emplace_back(left, length); });
  for (const Sequence* sequence : running_)
    if (!sequence->ending) outputs_.emplace_back(sequence->remaining(), sequence->length());
  std::ranges::sort(outputs_);
  std::int64_t alive = std::ssize(outputs_);
  for (const auto& [left, length] : outputs_) {
    if (room - alive * left <= alive) return false;
    room += length;
    --alive;
  }
  return true;
}

void Sglang::take(Sequence& sequence, Tokens tokens, Budget& budget, Pass& pass) {
  const Tokens first = std::exchange(sequence.computed, sequence.computed + tokens);
  grow(sequence, sequence.computed);
  batch_.push_back(&sequence);
  if (states_) chunk_starts_.emplace_back(&sequence, first);
  const bool whole = sequence.computed == sequence.length();
  chunked_ = whole ? nullptr : &sequence;
  const Tokens cost = page_rounded(tokens);
  budget.chunk -= cost;
  budget.input -= cost;
  budget.memory -=
      cost + (whole ? reserved_output(sequence) : 0) + (loose_ ? 0 : settings_.block_size);
  pass.committed_prefill_tokens += tokens;
  if (tokens > 0 && settings_.role != Role::kDecode)
    pass.add_chunk(sequence.id, first, sequence.computed);
}

void Sglang::finish_prefills(Pass& pass) {
  if (chunked_ && batch_.back() == chunked_) {
    insert(*chunked_, chunked_->computed, false);
    batch_.pop_back();
  }
  const auto takes_slot = [&](const Sequence& sequence) {
    return settings_.rules.sglang_slot_at_emission && sequence.remaining() > 1;
  };
  std::int64_t pages = 0;
  for (Sequence* sequence : batch_) {
    sequence->uninserted = sequence->computed;
    sequence->last_pass = pass.number;
    if (takes_slot(*sequence)) pages += blocks_for(sequence->computed + 1) - sequence->blocks;
  }
  cache_->make_room(pages);
  if (!settings_.overlap) insert_finished_prefills(pass.number);
  const bool slots_fit = pages <= cache_->available();
  for (Sequence* sequence : batch_) {
    sequence->decoding = true;
    if (takes_slot(*sequence)) {
      if (!slots_fit) continue;
      grow(*sequence, ++sequence->computed);
    }
    emit(*sequence, std::min(1, sequence->remaining()), pass);
  }
}

void Sglang::settle_states() {
  for (const auto& [sequence, first] : chunk_starts_) states_->settle(*sequence, first);
  chunk_starts_.clear();
}

// With overlap this waits for the pass's result, by when the next pass has been planned.
void Sglang::insert_finished_prefills(std::int64_t pass_number) {
  const bool later_prefill = in_flight_ != nullptr && in_flight_->prefills;
  for (const bool last_token : {false, true}) {
    for (Sequence* sequence : running_) {
      if (sequence->uninserted == 0) continue;
      const Tokens generated_before = sequence->uninserted - sequence->prompt;
      const bool is_later = later_prefill && std::ranges::count(batch_, sequence) > 0 &&
                            sequence->last_pass > pass_number;
      if (is_later || (sequence->limit - generated_before <= 1) != last_token) continue;
      insert_whole(*sequence, std::exchange(sequence->uninserted, 0), false);
    }
  }
}

void Sglang::reject_overlong(Pass& pass) {
  std::erase_if(waiting_, [&](Sequence* sequence) {
    if (sequence->prompt < settings_.context_length) return false;
    reject(*sequence, Reason::kOverContext, pass);
    return true;
  });
  overlong_ = 0;
}

/// If none does, waiting will never give `sequence` more room.
bool Sglang::others_hold_kv(const Sequence* sequence) const {
  return running_count() > (sequence ? 1 : 0) || held_count_ > 0 || reserved_count_ > 0 ||
         !arrived_.empty();
}

Tokens Sglang::hittable_tokens(const Sequence& sequence) const {
  const bool needs_logits = sequence.limit > 0 || !settings_.rules.empty_output_shortcuts;
  return caching_ ? sequence.length() - (needs_logits ? 1 : 0) : 0;
}

States::Hit Sglang::look_up(const Sequence& sequence) const {
  const Tokens most = hittable_tokens(sequence);
  const Tokens page = settings_.block_size;
  const Tokens cached = cache_->match(sequence.tokens, most / page).pages * page;
  return states_ ? states_->find(sequence, cached, most) : States::Hit{cached};
}

States::Hit Sglang::lock_hit(Sequence& sequence) {
  if (!states_) {
    lock(sequence, hittable_tokens(sequence) / settings_.block_size);
    return {sequence.computed};
  }
  const States::Hit hit = look_up(sequence);
  lock(sequence, hit.tokens / settings_.block_size);
  sequence.computed = hit.tokens;
  return hit;
}

}  // namespace servecast::engine
