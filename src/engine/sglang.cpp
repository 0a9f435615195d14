#include "engine/sglang.h"

#include <algorithm>
#include <utility>

#include "engine/backends.h"

namespace servecast::engine {
namespace {

using workload::Reason;
using workload::Request;

constexpr double kFirstRatio = 0.7;
constexpr double kAttentionDpConservativeness = 0.3;
constexpr double kLowestRatioShare = 0.14;
constexpr double kRatioDecayPasses = 600;
constexpr Tokens kRetractionSpareTokens = 20;  // per surviving request
constexpr Tokens kHandoffSpareTokens = 512;    // per active request of a decode rank
constexpr int kSmallBatch = 32;
constexpr Tokens kFixedChunkSize = 8192;

Tokens chunk_size(const Settings& settings) {
  if (!settings.chunked_prefill || settings.role == Role::kDecode)
    return std::numeric_limits<Tokens>::max();
  const bool fixed = settings.rules.sglang_fixed_chunk && !settings.overlap;
  const Tokens tokens = fixed ? kFixedChunkSize : settings.max_batched_tokens;
  return std::max(settings.block_size, tokens / settings.attention_dp);
}

}  // namespace

Sglang::Sglang(const Settings& settings, const Surroundings& around)
    : Scheduler(settings, around),
      cache_(around.machinery.make_radix_cache(tree_, cache_settings(around))),
      loose_(settings.rules.sglang_loose_admission),
      swaps_(settings.role == Role::kDecode && !settings.rules.plain_handoff),
      chunk_size_(chunk_size(settings)),
      first_ratio_(
          std::min(1.0, kFirstRatio * settings.sglang.conservativeness *
                            (settings.attention_dp > 1 ? kAttentionDpConservativeness : 1))),
      ratio_before_decay_(first_ratio_) {
  caching_ = settings.prefix_caching && (!swaps_ || settings.sglang.decode_radix_cache);
  if (settings.state.any()) states_ = make_native_states(settings_, *cache_, chunk_size_);
}

Reason Sglang::refusal(const Request& request) const {
  const Reason reason = Scheduler::refusal(request);
  const bool no_room_for_output = request.output_tokens > 0 && output_limit(request) == 0;
  return reason == Reason::kNone && no_room_for_output ? Reason::kOverKvCapacity : reason;
}

Tokens Sglang::output_limit(const Request& request) const {
  const Tokens limit = Scheduler::output_limit(request);
  if (loose_) return limit;
  const std::int64_t pages = settings_.blocks - 1 - state_alone(request.prompt_tokens, limit);
  const std::int64_t room = pages * settings_.block_size - page_rounded(request.prompt_tokens) - 1;
  return static_cast<Tokens>(std::clamp<std::int64_t>(room, 0, limit));
}

void Sglang::submit(const Request& request) {
  if (request.prompt_tokens >= settings_.context_length) ++overlong_;
  longest_output_ = std::max(longest_output_, request.output_tokens);
  Scheduler::submit(request);
}

bool Sglang::reads_group_counts() const {
  return settings_.sglang.prefill_decode_interval > 0 ||
         (settings_.attention_dp > 1 && settings_.speculation.drafts() > 0);
}

void Sglang::report_to(Group& group) {
  const auto has_row = [&](const Sequence* sequence) { return decodes(*sequence); };
  if (!steady_.empty() || std::ranges::any_of(running_, has_row)) ++group.decoding_ranks;
  if (!loose_ && !swaps_ && has_prompts()) ++group.ranks_with_prompts;
}

void Sglang::skip(std::int64_t passes) {
  if (!steady_.empty()) decays_ += passes;
  Scheduler::skip(passes);
}

void Sglang::schedule(Pass& pass, const Group& group) {
  if (!loose_ && group.passes_since_idle == 0) set_new_token_ratio(first_ratio_);
  if (overlong_ > 0) reject_overlong(pass);
  admit_decodes(pass);
  const bool cooling = group.passes_since_prefill < settings_.sglang.prefill_decode_interval;
  if (cooling && group.decoding_ranks == 0) set_new_token_ratio(first_ratio_);
  const bool may_prefill = !swaps_ && (!cooling || group.decoding_ranks == 0);
  // A speculative decode cannot share a forward with another rank's prefill.
  const bool idles = may_prefill && settings_.speculation.drafts() > 0 &&
                     group.ranks_with_prompts > 0 && !has_prompts();
  if (running_count() == 0) {
    finished_ = 0;
    full_ = false;
  }
  if (!idles && !(may_prefill && try_prefill(pass, group))) decode(pass);
  if (settings_.overlap) in_flight_ = &pass;
}

void Sglang::on_complete(const Pass& pass) {
  if (in_flight_ == &pass) in_flight_ = nullptr;
  if (pass.prefills && settings_.overlap) insert_finished_prefills(pass.number);
  if (loose_) return;
  for (const Pass::Ending& ending : pass.ended) {
    if (!ending.sequence->running) continue;
    const bool joined_running = settings_.overlap || !pass.prefills;
    if (joined_running && settings_.role != Role::kPrefill) {
      ++finished_;
    } else {
      full_ = false;
    }
  }
}

// Without the latch, room grows as the ratio decays and as outputs near their ends.
bool Sglang::may_admit_later() const {
  if (swaps_ || waiting_.empty() || !may_readmit()) return false;
  return loose_ ? has_slot() : !full_;
}

std::optional<std::int32_t> Sglang::reserve(Sequence& sequence) {
  const std::int32_t most = caching_ ? sequence.prompt / settings_.block_size : 0;
  const auto hit = cache_->match(sequence.tokens, most);
  const std::int32_t missing = blocks_for(sequence.prompt) - hit.pages;
  std::int64_t spare = 0;
  if (swaps_) {
    // A small batch has extra slots for requests that are still being prefilled.
    const int slots = settings_.max_sequences * (settings_.max_sequences <= kSmallBatch ? 3 : 1);
    if (!waiting_.empty()) return no_room(Lack::kKv);
    if (active_count() >= slots) return no_room(Lack::kSlots);
    spare = spare_pages(active_count());
  }
  if (missing + hit.unlocked + spare + state_to_receive(sequence) > cache_->available())
    return no_room(Lack::kKv);
  lock(sequence, most);
  if (states_) states_->receive(sequence);
  grow(sequence, sequence.prompt);
  return missing;
}

std::int64_t Sglang::active_count() const {
  return running_count() + reserved_count_ + std::ssize(arrived_);
}

// For each other request and for the new one, unless that would be alone.
std::int64_t Sglang::spare_pages(std::int64_t others) const {
  return others == 0 ? 0 : (others + 1) * kHandoffSpareTokens / settings_.block_size;
}

void Sglang::receive(Sequence& sequence) { sequence.order = next_order_++; }

void Sglang::release_kv(Sequence& sequence) {
  if (sequence.ending && sequence.decoding) insert_whole(sequence, sequence.computed, true);
  if (states_) states_->release(sequence);
  unlock(sequence);
}

void Sglang::on_cancel(Sequence& sequence) {
  if (chunked_ == &sequence) chunked_ = nullptr;
  full_ = false;
}

void Sglang::admit_decodes(Pass& pass) {
  while (swaps_ && !waiting_.empty() && running_count() < settings_.max_sequences) {
    Sequence& sequence = *waiting_.front();
    const Tokens tokens = sequence.length() + settings_.speculation.drafts();
    const std::int64_t pages =
        blocks_for(tokens) + state_to_receive(sequence) + spare_pages(running_count());
    if (awaits_token(sequence) || pages > cache_->available()) break;
    waiting_.pop_front();
    lock(sequence, 0);
    if (states_) states_->receive(sequence);
    sequence.computed = sequence.length() - 1;
    sequence.decoding = true;
    grow(sequence, sequence.computed);
    admit(sequence, 0, pass);
  }
  while (Sequence* sequence = take_arrived()) {
    admit(*sequence, 0, pass);
    insert_whole(*sequence, sequence->prompt, false);
    if (sequence->remaining() == 0) emit(*sequence, 0, pass);
  }
}

void Sglang::decode(Pass& pass) {
  if (std::exchange(finished_, 0) > 0) full_ = false;
  const bool retracts = decode_pages() > cache_->available();
  if (retracts) retract(pass);
  decode_rows(pass);
  if (!retracts && pass.load.decode_requests > 0) ++decays_;
  form_steady(pass);
}

// With overlap the engine does not yet know that a request is ending, and runs it once more.
bool Sglang::decodes(const Sequence& sequence) const {
  if (!sequence.decoding || awaits_token(sequence) || settings_.role == Role::kPrefill)
    return false;
  return !sequence.ending || (in_flight_ != nullptr && sequence.last_pass == in_flight_->number);
}

std::int32_t Sglang::token_pages(const Sequence& sequence) const {
  Tokens slots = 1 + settings_.speculation.drafts();
  if (settings_.rules.sglang_slot_at_emission) slots = std::min(slots, sequence.remaining());
  const Tokens end = sequence.ending ? sequence.length() : sequence.computed + slots;
  return blocks_for(end) - sequence.blocks;
}

std::int64_t Sglang::decode_pages(const Sequence& sequence) const {
  return token_pages(sequence) +
         (sequence.ending ? 0 : state_to_step(sequence, sequence.computed + 1));
}

std::int64_t Sglang::decode_pages() const {
  std::int64_t pages = steady_.new_blocks();
  for (const Sequence* sequence : running_)
    if (decodes(*sequence)) pages += decode_pages(*sequence);
  return pages;
}

void Sglang::decode_rows(Pass& pass) {
  // Only ending requests can be left short of pages after a retraction; they go without.
  const bool pages_fit = decode_pages() <= cache_->available();
  step_steady(pass);
  std::int64_t rejected_pages = 0;
  for (Sequence* sequence : running_) {
    if (!decodes(*sequence)) continue;
    ++pass.load.decode_requests;
    pass.load.decode_context += sequence->length();
    pass.load.draft_tokens += settings_.speculation.drafts();
    if (sequence->ending && !pages_fit) continue;
    const std::int32_t pages = token_pages(*sequence);
    cache_->allocate(pages);
    if (sequence->ending) {
      sequence->computed = sequence->length();
    } else {
      if (states_) states_->step(*sequence, sequence->computed + 1);
      const Tokens accepted = accepted_drafts(*sequence, settings_.speculation.drafts(), pass);
      const Tokens count = std::min(1 + accepted, sequence->remaining());
      sequence->computed += count;
      emit(*sequence, count, pass);
    }
    rejected_pages += sequence->blocks + pages - blocks_for(sequence->computed);
    sequence->blocks = blocks_for(sequence->computed);
  }
  cache_->free(rejected_pages);
}

void Sglang::retract(Pass& pass) {
  dissolve_steady(pass);
  full_ = false;
  // Victims come last: those with the fewest output tokens, then the longest prompts.
  const auto key = [&](const Sequence* sequence) {
    return std::tuple(sequence == chunked_, -sequence->generated, sequence->prompt);
  };
  std::ranges::stable_sort(running_, {}, key);
  batch_.clear();
  for (Sequence* sequence : running_) {
    sequence->order = next_order_++;
    if (decodes(*sequence) && !sequence->ending) batch_.push_back(sequence);
  }
  std::int64_t pages = decode_pages();
  while (!batch_.empty() && pages > cache_->available()) {
    Sequence& victim = *batch_.back();
    batch_.pop_back();
    pages -= decode_pages(victim);
    if (victim.blocks + token_pages(victim) + state_to_receive(victim) > settings_.blocks) {
      victim.decoding = false;
      reject(victim, Reason::kOverKvCapacity, pass);
      continue;
    }
    // The last one keeps its token, or nothing would ever advance.
    if (!batch_.empty()) revoke_token_in_flight(victim, pass);
    preempt(victim, pass);
    enqueue(victim, false);
    cache_->make_room(blocks_for(kRetractionSpareTokens * static_cast<Tokens>(batch_.size())));
  }
  double generated = 0;
  double limits = 1;
  for (const Sequence* survivor : batch_) {
    generated += survivor->generated + kRetractionSpareTokens;
    limits += survivor->limit;
  }
  set_new_token_ratio(std::min(1.0, generated / limits));
}

// The engine drops the results of a request that it has retracted since the pass was launched.
void Sglang::revoke_token_in_flight(Sequence& victim, Pass& pass) {
  if (!in_flight_) return;
  auto& emitted = in_flight_->emitted;
  const auto emission = std::ranges::find(emitted, victim.id, &Pass::Emission::id);
  if (emission != emitted.end()) {
    victim.generated -= emission->count;
    emitted.erase(emission);
    if (std::erase(in_flight_->joined, victim.id) > 0) std::erase(pass.left, victim.id);
  } else if (in_flight_->steady > 0 && std::erase(pass.left, victim.id) > 0) {
    --victim.generated;
    in_flight_->left.push_back(victim.id);
  }
}

double Sglang::new_token_ratio() const {
  if (decays_ == 0) return ratio_before_decay_;
  const double lowest = kLowestRatioShare * first_ratio_;
  const double decay = (first_ratio_ - lowest) / kRatioDecayPasses;
  return std::max(lowest, ratio_before_decay_ - static_cast<double>(decays_) * decay);
}

void Sglang::set_new_token_ratio(double ratio) {
  ratio_before_decay_ = ratio;
  decays_ = 0;
}

void Sglang::lock(Sequence& sequence, std::int32_t most_pages) {
  sequence.blocks = cache_->lock(sequence.lease, sequence.tokens, most_pages);
  sequence.computed = sequence.blocks * settings_.block_size;
  sequence.has_lease = true;
}

void Sglang::unlock(Sequence& sequence) {
  cache_->free(sequence.blocks - cache_->unlock(sequence.lease));
  sequence.blocks = sequence.computed = sequence.uninserted = 0;
  sequence.has_lease = false;
}

void Sglang::grow(Sequence& sequence, Tokens tokens) {
  cache_->allocate(blocks_for(tokens) - sequence.blocks);
  sequence.blocks = blocks_for(tokens);
}

void Sglang::insert(const Sequence& sequence, Tokens tokens, bool renew) {
  if (caching_) cache_->insert(sequence.lease, tokens / settings_.block_size, renew);
}

std::unique_ptr<Scheduler> make_sglang(const Settings& settings, const Surroundings& around) {
  return std::make_unique<Sglang>(settings, around);
}

}  // namespace servecast::engine
