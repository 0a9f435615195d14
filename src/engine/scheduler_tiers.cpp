// What all engines do alike with the cache tiers below the GPU.

#include <algorithm>

#include "engine/scheduler.h"
#include "kv/tiers/port.h"

namespace servecast::engine {
namespace {

/// SGLang reads no less than this from storage.
constexpr Tokens kLeastPrefetchTokens = 256;
/// A request whose blocks keep being evicted from the host before it can load them gives up.
constexpr int kMostReads = 8;

}  // namespace

bool Scheduler::has_tier_work() const { return !parked_.empty() || tiers_->has_news(); }

void Scheduler::notice_transfers(Pass& pass) {
  const bool has_news = tiers_->has_news();
  for (const kv::Job* job : tiers_->begin_plan(pass.number)) on_transfer(*job);
  if (!has_news) return;
  for (Sequence* sequence : parked_) {
    sequence->offload.asleep = sequence->offload.loading;
    if (wait_listener_ != nullptr && !sequence->offload.asleep)
      wait_listener_->on_wake(sequence->id);
  }
  if (!prefetches()) return;
  std::erase_if(parked_, [&](Sequence* sequence) {
    const kv::Port::HostRun run = tiers_->look_up({sequence->tokens.edge, sequence->offload.gpu_hit,
                                                   sequence->prompt / settings_.block_size});
    if (run.filled < run.blocks) {
      sleep(*sequence);
      return false;
    }
    // It was only passed over, so it goes ahead of those that came later.
    const bool in_arrival_order = settings_.queue_policy == QueuePolicy::kFcfs;
    if (in_arrival_order) {
      waiting_.insert(
          std::ranges::find_if(waiting_,
                               [&](const Sequence* other) { return other->id > sequence->id; }),
          sequence);
    } else {
      enqueue(*sequence, false);
    }
    return true;
  });
}

void Scheduler::pull(const workload::Request& request, Scheduler& source, Time at) {
  if (request.prompt_tokens >= settings_.context_length) return;
  const Sequence probe{.tokens = request.tokens, .prompt = request.prompt_tokens};
  tiers_->pull(
      *source.tiers_,
      {probe.tokens.edge, gpu_blocks(probe, probe.prompt), probe.prompt / settings_.block_size},
      request.id, at);
}

bool Scheduler::prefetch(Sequence& sequence) {
  if (!prefetches() || sequence.prompt >= settings_.context_length) return false;
  const bool pulls = tiers_->is_pulling();
  if (!tiers_->settings().storage && !pulls) return false;
  const bool is_sglang = settings_.backend == Backend::kSglang;
  const std::int32_t hit = sequence.offload.gpu_hit = gpu_blocks(sequence, sequence.prompt);
  if (!fetch(sequence, hit, is_sglang ? blocks_for(kLeastPrefetchTokens) : 1)) {
    if (!pulls) return false;
    const kv::Port::HostRun run =
        tiers_->look_up({sequence.tokens.edge, hit, sequence.prompt / settings_.block_size});
    if (run.filled == run.blocks) return false;
  }
  parked_.push_back(&sequence);
  sleep(sequence);
  return true;
}

std::int64_t Scheduler::blocks_without_tier_events() const {
  if (tiers_->has_news()) return -1;
  if (running_count() < settings_.max_sequences) {
    if (std::ranges::any_of(parked_,
                            [](const Sequence* parked) { return !parked->offload.asleep; }))
      return -1;
    // As the GPU evicts its hit, a request that did not fit could come to wait for a transfer.
    const bool lookups_may_change =
        tiers_->has_neighbours() || tiers_->has_jobs() || !parked_.empty();
    if (!waiting_.empty() && lookups_may_change) return -1;
  }
  return tiers_->minds_evictions() ? 0 : cache().available();
}

void Scheduler::sleep(Sequence& sequence) {
  if (wait_listener_) wait_listener_->on_sleep(sequence.id);
  sequence.offload.asleep = true;
  tiers_->watch();
}

bool Scheduler::fetch(Sequence& sequence, std::int32_t gpu_blocks, std::int32_t least) {
  Sequence::Offload& offload = sequence.offload;
  if (!tiers_->settings().storage || offload.reads == kMostReads) return false;
  const kv::Port::Fetch fetch = tiers_->fetch(
      {sequence.tokens.edge, gpu_blocks, sequence.prompt / settings_.block_size}, least);
  offload.read += fetch.blocks;
  if (fetch.blocks > 0) ++offload.reads;
  return fetch.waits;
}

std::int32_t Scheduler::loadable_blocks(const Sequence& sequence, std::int32_t gpu_blocks,
                                        Tokens tokens) const {
  if (!tiers_) return 0;
  return tiers_->look_up({sequence.tokens.edge, gpu_blocks, tokens / settings_.block_size}).filled;
}

Time Scheduler::load_in_pass(Sequence& sequence, std::int32_t gpu_blocks, std::int32_t blocks,
                             Pass& pass) {
  note_host_reuse(sequence, gpu_blocks, pass);
  return tiers_->load({sequence.tokens.edge, gpu_blocks, gpu_blocks + blocks}, sequence.id, {});
}

void Scheduler::note_host_reuse(const Sequence& sequence, std::int32_t gpu_blocks,
                                Pass& pass) const {
  Pass::Admission& admission = pass.admitted.back();
  admission.from_host = std::max(0, admission.reused - gpu_blocks * settings_.block_size);
  admission.from_storage = static_cast<Tokens>(std::min<std::int64_t>(
      admission.from_host, std::int64_t{sequence.offload.read} * settings_.block_size));
}

}  // namespace servecast::engine
