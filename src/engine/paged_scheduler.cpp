#include "engine/paged_scheduler.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace servecast::engine {

PagedScheduler::PagedScheduler(const Settings& settings, const Surroundings& around)
    : Scheduler(settings, around),
      pool_(around.machinery.make_block_pool(tree_, cache_settings(around))),
      keys_output_early_(!around.machinery.fast_forward) {
  const StateCache& state = settings_.state;
  if (!state.any()) return;
  const bool copies =
      settings.rules.copies_states && settings.backend == Backend::kVllm && state.window == 0;
  states_ = copies ? make_aisimulate_states(settings_, *pool_)
                   : make_native_states(settings_, *pool_, settings.max_batched_tokens);
}

void PagedScheduler::release_kv(Sequence& sequence) {
  if (states_) states_->release(sequence);
  if (settings_.prefix_caching)
    pool_->publish(sequence.lease, sequence.computed / settings_.block_size);
  pool_->free(std::exchange(sequence.blocks, 0) - pool_->close(sequence.lease));
  sequence.has_lease = false;
}

void PagedScheduler::hold(Sequence& sequence) { publish(sequence); }

void PagedScheduler::receive(Sequence& sequence) { publish(sequence); }

kv::BlockPool::Match PagedScheduler::match(const Sequence& sequence, Tokens tokens) const {
  if (!settings_.prefix_caching) return {};
  return pool_->match(sequence.tokens, tokens / settings_.block_size);
}

PagedScheduler::Prefix PagedScheduler::look_up(const Sequence& sequence, Tokens tokens) const {
  const kv::BlockPool::Match run = match(sequence, tokens);
  const Tokens cached = run.blocks * settings_.block_size;
  if (!states_) return {cached, run};
  const States::Hit hit = states_->find(sequence, cached, tokens);
  return {hit.tokens, hit.tokens >= cached ? run : match(sequence, hit.tokens), hit};
}

void PagedScheduler::open(Sequence& sequence, const Prefix& prefix) {
  open_lease(sequence, prefix.whole.blocks);
  sequence.computed = prefix.tokens;
  if (states_) states_->start(sequence, prefix.state);
}

void PagedScheduler::open_to_receive(Sequence& sequence, std::int32_t hit_blocks) {
  open_lease(sequence, hit_blocks);
  if (states_) states_->receive(sequence);
}

void PagedScheduler::open_lease(Sequence& sequence, std::int32_t hit_blocks) {
  pool_->open(sequence.lease, sequence.tokens, hit_blocks);
  sequence.has_lease = true;
  sequence.blocks = hit_blocks;
  sequence.computed = hit_blocks * settings_.block_size;
}

void PagedScheduler::grow(Sequence& sequence, std::int32_t blocks) {
  if (blocks > sequence.blocks) pool_->allocate(blocks - std::exchange(sequence.blocks, blocks));
}

void PagedScheduler::publish(const Sequence& sequence) {
  if (!settings_.prefix_caching) return;
  Tokens visible = std::min(sequence.computed, sequence.prompt);
  const bool keys_output = sequence.output_is_shared || keys_output_early_;
  if (keys_output && !(states_ && states_->keeps_tail(sequence))) visible = sequence.computed;
  pool_->publish(sequence.lease, visible / settings_.block_size);
}

void PagedScheduler::start_pass() {
  rows_.clear();
  budget_ = settings_.max_batched_tokens;
}

void PagedScheduler::add_row(Sequence& sequence, Tokens tokens, Tokens drafts) {
  rows_.push_back({&sequence, sequence.computed, drafts});
  sequence.computed += tokens;
  budget_ -= tokens + drafts;
}

void PagedScheduler::evict(Sequence& victim, Pass& pass) {
  const auto row = std::ranges::find(rows_, &victim, &Row::sequence);
  if (row != rows_.end()) {
    budget_ += row->tokens() + row->drafts;
    rows_.erase(row);
  }
  preempt(victim, pass);
  enqueue(victim, true);
}

Sequence& PagedScheduler::newest_running() const {
  return **std::ranges::find(running_ | std::views::reverse, false, &Sequence::ending);
}

void PagedScheduler::price_prefills(Pass& pass) const {
  const bool charged = !settings_.rules.plain_handoff || settings_.role != Role::kDecode;
  for (const Row& row : rows_) {
    const Sequence& sequence = *row.sequence;
    if (sequence.decoding) continue;
    pass.prefills = true;
    const Tokens end = settings_.rules.free_output_recompute
                           ? std::min(sequence.computed, sequence.prompt)
                           : sequence.computed;
    if (row.start >= end) continue;
    if (charged) pass.add_chunk(sequence.id, row.start, end);
    pass.committed_prefill_tokens += row.tokens();
  }
}

void PagedScheduler::emit_tokens(Pass& pass) {
  for (const Row& row : rows_) {
    Sequence& sequence = *row.sequence;
    if (!row.samples()) continue;
    if (pays_decode(row)) {
      ++pass.load.decode_requests;
      pass.load.decode_context += sequence.length();
      pass.load.draft_tokens += row.drafts;
    }
    const Tokens accepted = row.drafts > 0 ? accepted_drafts(sequence, row.drafts, pass) : 0;
    const Tokens count = std::min(sequence.remaining(), 1 + accepted);
    emit(sequence, count, pass);
    if (count > 1) {
      sequence.computed += count - 1;
      grow(sequence, blocks_for(sequence.computed));
      publish(sequence);
    }
  }
  if (states_)
    for (const Row& row : rows_) states_->settle(*row.sequence, row.start);
  if (settings_.rules.empty_output_shortcuts && pass.ended.size() > 1)
    std::ranges::stable_partition(
        pass.ended, [](const Pass::Ending& ending) { return ending.sequence->limit == 0; });
}

bool PagedScheduler::pays_decode(const Row& row) const {
  const Sequence& sequence = *row.sequence;
  if (sequence.remaining() == 0) return false;
  if (settings_.rules.plain_handoff && settings_.role == Role::kPrefill) return false;
  if (sequence.decoding || row.tokens() == 0) return true;
  return settings_.rules.free_output_recompute && sequence.generated > 0;
}

}  // namespace servecast::engine
