// TensorRT-LLM's scheduler. A capacity policy decides which requests may hold KV; generations, then
// contexts, share the pass's tokens; and contexts may be held back so that they run together.

#include <algorithm>
#include <utility>

#include "engine/backends.h"
#include "engine/paged_scheduler.h"
#include "kv/tiers/port.h"

namespace servecast::engine {
namespace {

using workload::Reason;
using workload::Request;

class Trtllm final : public PagedScheduler {
 public:
  Trtllm(const Settings& settings, const Surroundings& around)
      : PagedScheduler(settings, around),
        like_vllm_(settings.rules.trtllm_pages_like_vllm),
        no_evict_(!settings.trtllm.max_utilization),
        balances_(settings.trtllm.balance && settings.attention_dp > 1),
        waits_(settings.trtllm.batch_wait_passes > 0 && settings.attention_dp == 1) {}

  Reason refusal(const Request& request) const override {
    const Reason reason = Scheduler::refusal(request);
    if (reason != Reason::kNone) return reason;
    const Tokens output = settings_.role == Role::kPrefill ? 1 : Scheduler::output_limit(request);
    if (blocks_alone(request.prompt_tokens, output) > settings_.blocks)
      return Reason::kOverKvCapacity;
    const bool unchunkable = !settings_.chunked_prefill && settings_.role != Role::kDecode &&
                             request.prompt_tokens > settings_.max_batched_tokens;
    return unchunkable ? Reason::kOverTokenBudget : Reason::kNone;
  }

  bool reads_group_counts() const override { return balances_; }
  void report_to(Group& group) override {
    if (generating()) ++group.decoding_ranks;
    if (ready_context_tokens() > 0) ++group.ranks_with_prompts;
  }

  void skip(std::int64_t passes) override {
    PagedScheduler::skip(passes);
    if (balances_ && all_ranks_generate_)
      unbalanced_passes_ = (unbalanced_passes_ + passes) % settings_.trtllm.balance_timeout_passes;
  }

 protected:
  void schedule(Pass& pass, const Group& group) override {
    start_pass();
    const bool holding = (balances_ && balance_holds(group)) || (waits_ && batch_wait_holds());
    while (Sequence* sequence = take_arrived()) admit(*sequence, 0, pass);
    if (!steady_may_go_first()) dissolve_steady(pass);
    budget_ -= steady_.size();
    step_steady(pass);
    if (like_vllm_) {
      schedule_running(pass, [&](const Sequence& next) { return next.decoding || !holding; });
    } else {
      schedule_running(pass, [](const Sequence& next) { return next.decoding; });
      if (!holding) schedule_running(pass, [](const Sequence& next) { return !next.decoding; });
    }
    if (!holding && pass.preempted.empty() && may_readmit()) schedule_waiting(pass);
    if (rows_.empty()) return;
    // Blocks are reusable once computed, so not within their own pass.
    for (const Row& row : rows_) publish(*row.sequence);
    price_prefills(pass);
    emit_tokens(pass);
    form_steady(pass);
  }

  bool may_admit_later() const override { return balances_ || waits_ || head_may_unblock_; }

  std::optional<std::int32_t> reserve(Sequence& sequence) override {
    const auto unadmitted = like_vllm_ ? 0 : reserved_count_ + std::ssize(arrived_);
    if (running_count() + unadmitted >= settings_.max_sequences) return no_room(Lack::kSlots);
    if (blocks_to_start(sequence) + state_to_receive(sequence) > unclaimed_blocks())
      return no_room(Lack::kKv);
    open_to_receive(sequence, 0);
    stake_claim(sequence);
    grow_within_claim(sequence, blocks_for(sequence.prompt));
    return sequence.blocks;
  }

  void hold(Sequence& sequence) override {
    PagedScheduler::hold(sequence);
    drop_claim(sequence);
  }

  void release_kv(Sequence& sequence) override {
    drop_claim(sequence);
    PagedScheduler::release_kv(sequence);
  }

  void allocate_for_steady(std::int64_t blocks) override {
    pool_->allocate(blocks);
    if (no_evict_) owed_blocks_ -= blocks;
  }

  Tokens output_limit(const Request& request) const override {
    const Tokens limit = Scheduler::output_limit(request);
    const std::int64_t blocks = settings_.blocks - state_alone(request.prompt_tokens, limit);
    const std::int64_t room = blocks * settings_.block_size - request.prompt_tokens;
    return like_vllm_ && room > 0 && room < limit ? static_cast<Tokens>(room) : limit;
  }

 private:
  // Capacity. GUARANTEED_NO_EVICT admits a request only if all that it will ever need is unclaimed.

  std::int32_t claim(Tokens prompt, Tokens output) const {
    return blocks_for(prompt + output + settings_.speculation.drafts());
  }
  std::int64_t blocks_alone(Tokens prompt, Tokens output) const {
    return claim(prompt, output) + state_alone(prompt, output);
  }
  std::int32_t blocks_to_start(const Sequence& sequence) const {
    return no_evict_ ? claim(sequence.prompt, sequence.limit) : blocks_for(sequence.length());
  }
  std::int64_t unclaimed_blocks() const { return pool_->available() - owed_blocks_; }

  void stake_claim(Sequence& sequence) {
    if (!no_evict_) return;
    sequence.claim = blocks_to_start(sequence);
    owed_blocks_ += sequence.claim - sequence.blocks;
  }

  void grow_within_claim(Sequence& sequence, std::int32_t blocks) {
    if (no_evict_) owed_blocks_ -= std::max(0, blocks - sequence.blocks);
    grow(sequence, blocks);
  }

  void drop_claim(Sequence& sequence) {
    if (sequence.claim > 0) owed_blocks_ -= std::exchange(sequence.claim, 0) - sequence.blocks;
  }

  // The pass's tokens.

  bool steady_may_go_first() const {
    if (steady_.empty()) return true;
    std::int64_t blocks = steady_.new_blocks();
    for (const Sequence* sequence : running_) {
      if (sequence->ending) continue;
      if (like_vllm_ && !sequence->decoding && sequence->order + 1 != next_order_) return false;
      blocks += blocks_for(sequence->length()) - sequence->blocks +
                state_to_step(*sequence, sequence->length());
    }
    return running_count() <= settings_.max_batched_tokens && blocks <= pool_->available();
  }

  template <typename Chosen>
  void schedule_running(Pass& pass, const Chosen& chosen) {
    for (std::size_t i = 0; i < running_.size() && budget_ > 0; ++i) {
      Sequence& sequence = *running_[i];
      if (sequence.ending || awaits_token(sequence) || !chosen(sequence)) continue;
      const Tokens wanted = sequence.length() - sequence.computed;
      const Tokens tokens = sequence.decoding ? wanted : chunk(sequence.computed, wanted);
      if (tokens == 0 && wanted > 0) continue;
      const bool speculates = sequence.decoding && sequence.generated > 0;
      const Tokens drafts =
          speculates ? std::min(settings_.speculation.drafts(), budget_ - tokens) : 0;
      const Tokens end = sequence.computed + tokens;
      const std::int32_t blocks = blocks_for(end + drafts);
      // MAX_UTILIZATION pauses the last request to have started.
      while (std::max(0, blocks - sequence.blocks) + state_to_step(sequence, end) >
             pool_->available()) {
        Sequence& victim = newest_running();
        evict(victim, pass);
        if (&victim == &sequence) return;
      }
      grow_within_claim(sequence, blocks);
      if (states_) states_->step(sequence, end);
      add_row(sequence, tokens, drafts);
      if (like_vllm_) publish(sequence);
    }
  }

  /// How much of the `wanted` tokens from `start` on the budget lets a context have.
  Tokens chunk(Tokens start, Tokens wanted) const {
    if (wanted <= budget_) return wanted;
    if (like_vllm_ || settings_.block_size > settings_.max_batched_tokens) return budget_;
    return std::max(0, (start + budget_) / settings_.block_size * settings_.block_size - start);
  }

  enum class Verdict : std::uint8_t { kAdmitted, kPassedOver, kBlocked };

  void schedule_waiting(Pass& pass) {
    head_may_unblock_ = false;
    std::int64_t passed_over_blocks = 0;
    for (std::size_t at = 0; at < waiting_.size() &&
                             running_count() + static_cast<int>(at) < settings_.max_sequences;) {
      Sequence& sequence = *waiting_[at];
      const Reason reason = reason_it_cannot_run(sequence);
      const Verdict verdict = reason == Reason::kNone
                                  ? try_to_admit(sequence, passed_over_blocks, pass)
                                  : Verdict::kAdmitted;
      if (verdict == Verdict::kBlocked) return;
      if (verdict == Verdict::kPassedOver) {
        passed_over_blocks += blocks_to_start(sequence) + state_to_start(sequence, {});
        ++at;
        continue;
      }
      waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(at));
      if (reason != Reason::kNone) reject(sequence, reason, pass);
      if (reason == Reason::kNone && budget_ == 0 && rows_.back().tokens() == 0) return;
    }
  }

  Reason reason_it_cannot_run(const Sequence& sequence) const {
    if (sequence.prompt >= settings_.context_length) return Reason::kOverContext;
    const std::int64_t blocks = claim(sequence.prompt, sequence.limit) +
                                state_alone(sequence.length(), sequence.remaining());
    if (blocks > settings_.blocks) return Reason::kOverKvCapacity;
    if (settings_.chunked_prefill || sequence.prompt <= settings_.max_batched_tokens)
      return Reason::kNone;
    const Tokens cached = look_up(sequence, sequence.prompt).tokens;
    return sequence.prompt - cached > settings_.max_batched_tokens ? Reason::kOverTokenBudget
                                                                   : Reason::kNone;
  }

  Verdict try_to_admit(Sequence& sequence, std::int64_t passed_over_blocks, Pass& pass) {
    if (awaits_token(sequence) || (budget_ == 0 && !like_vllm_)) return Verdict::kBlocked;
    Prefix hit = look_up(sequence, sequence.length() - (states_ ? 1 : 0));
    if (hit.tokens == sequence.length() && !like_vllm_) {
      // Its last block is copied, less the token whose logits are needed.
      hit.whole = match(sequence, --hit.tokens);
    }
    const std::int32_t loaded = loadable_blocks(sequence, hit.whole.blocks, sequence.length() - 1);
    if (loaded > 0) {
      hit.tokens = (hit.whole.blocks + loaded) * settings_.block_size;
      hit.state = {hit.tokens, hit.tokens};
    }
    const Tokens reused = hit.tokens;
    // Eviction shortens a hit, but may also turn it from an idle copy to a held one.
    head_may_unblock_ |= hit.whole.held < hit.whole.blocks;
    const std::int64_t blocks = blocks_to_start(sequence) + state_to_start(sequence, hit.state);
    if (blocks - hit.whole.held + passed_over_blocks > unclaimed_blocks()) {
      lack_ = Lack::kKv;
      return Verdict::kBlocked;
    }
    if (!settings_.chunked_prefill && sequence.prompt - reused > budget_) return Verdict::kBlocked;
    const Tokens wanted = sequence.length() - reused;
    const Tokens tokens = chunk(reused, wanted);
    if (tokens == 0 && wanted > 0) return like_vllm_ ? Verdict::kBlocked : Verdict::kPassedOver;
    if (!like_vllm_ && another_computes(sequence, reused)) return Verdict::kPassedOver;

    open(sequence, hit);
    stake_claim(sequence);
    grow_within_claim(sequence, blocks_for(like_vllm_ ? reused + tokens : sequence.length()));
    admit(sequence, reused, pass);
    if (loaded > 0) tiers_->raise_fence(load_in_pass(sequence, hit.whole.blocks, loaded, pass));
    add_row(sequence, tokens, 0);
    if (like_vllm_) publish(sequence);
    return Verdict::kAdmitted;
  }

  /// Whether this pass makes the first block that `sequence` lacks, so that it could hit it later.
  bool another_computes(const Sequence& sequence, Tokens reused) const {
    const Tokens end = (reused / settings_.block_size + 1) * settings_.block_size;
    // Where there are states, it could hit that block only if a checkpoint happened to follow.
    if (!settings_.prefix_caching || states_ || end >= sequence.length()) return false;
    const workload::EdgeId edge = tree_.edge_at(sequence.tokens, end - 1);
    return std::ranges::any_of(rows_, [&](const Row& row) {
      return !row.sequence->decoding && row.start < end && end <= row.sequence->computed &&
             tree_.edge_at(row.sequence->tokens, end - 1) == edge;
    });
  }

  // Holding contexts back.

  bool generating() const {
    return !steady_.empty() || std::ranges::any_of(running_, [](const Sequence* sequence) {
      return sequence->decoding && !sequence->ending;
    });
  }

  /// The context tokens that slots and KV would let run now, cache hits aside; a budget's at most.
  std::int64_t ready_context_tokens() const {
    std::int64_t tokens = 0;
    for (const Sequence* sequence : running_)
      if (!sequence->decoding) tokens += sequence->length() - sequence->computed;
    std::int64_t blocks = unclaimed_blocks();
    std::int32_t slots = settings_.max_sequences - running_count();
    for (const Sequence* sequence : waiting_) {
      blocks -= blocks_to_start(*sequence) + state_to_start(*sequence, {});
      if (blocks < 0 || --slots < 0 || tokens >= settings_.max_batched_tokens) break;
      tokens += sequence->length();
    }
    return tokens;
  }

  bool batch_wait_holds() {
    const std::int64_t tokens = ready_context_tokens();
    const double enough = settings_.trtllm.batch_wait_tokens_ratio * settings_.max_batched_tokens;
    const bool holds = tokens > 0 && generating() && tokens + running_count() < enough &&
                       waited_passes_ < settings_.trtllm.batch_wait_passes;
    waited_passes_ = holds ? waited_passes_ + 1 : 0;
    return holds;
  }

  bool balance_holds(const Group& group) {
    all_ranks_generate_ = group.decoding_ranks == settings_.attention_dp;
    if (group.ranks_with_prompts < settings_.attention_dp) {
      const bool holds =
          ++unbalanced_passes_ < settings_.trtllm.balance_timeout_passes && all_ranks_generate_;
      if (!holds) unbalanced_passes_ = 0;
      return holds;
    }
    unbalanced_passes_ = 0;
    if (!all_ranks_generate_) return false;
    const bool holds = waited_passes_ < settings_.trtllm.balance_batching_passes;
    waited_passes_ = holds ? waited_passes_ + 1 : 0;
    return holds;
  }

  bool like_vllm_;
  bool no_evict_;
  bool balances_;
  bool waits_;
  std::int64_t owed_blocks_ = 0;  // claimed and not yet held
  bool head_may_unblock_ = false;
  bool all_ranks_generate_ = false;
  std::int32_t waited_passes_ = 0;
  std::int64_t unbalanced_passes_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_trtllm(const Settings& settings, const Surroundings& around) {
  return std::make_unique<Trtllm>(settings, around);
}

}  // namespace servecast::engine
