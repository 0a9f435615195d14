#include "engine/offloading_scheduler.h"

#include <algorithm>
#include <utility>

#include "kv/tiers/port.h"

namespace servecast::engine {

void OffloadingScheduler::on_transfer(const kv::Job& job) {
  if (job.lease) {
    pool_->close(*job.lease);
    spare_leases_.push_back(*job.lease);
  }
  if (job.kind != kv::Job::Kind::kLoad) return;
  const auto parked = std::ranges::find(parked_, job.request, &Sequence::id);
  if (parked == parked_.end()) return;  // canceled
  Sequence& sequence = **parked;
  sequence.offload.loading = false;
  sequence.offload.offered = sequence.blocks;
  sequence.computed = sequence.blocks * settings_.block_size;
  pool_->publish(sequence.lease, sequence.blocks);
}

void OffloadingScheduler::release_kv(Sequence& sequence) {
  if (tiers_) tiers_->on_release(sequence.id);
  PagedScheduler::release_kv(sequence);
}

std::optional<OffloadingScheduler::Verdict> OffloadingScheduler::look_below(Sequence& sequence,
                                                                            Prefix hit,
                                                                            std::int64_t spare) {
  if (sequence.was_preempted && tiers_->store_of(sequence.id)) return Verdict::kParked;
  const kv::BlockRange prompt{sequence.tokens.edge, 0, sequence.prompt / settings_.block_size};
  const bool reads = fetch(sequence, hit.whole.blocks, 1);
  const kv::Port::HostRun run = tiers_->look_up({prompt.edge, hit.whole.blocks, prompt.end});
  tiers_->renew(prompt);
  if (reads || run.filled < run.blocks || run.is_loading) return Verdict::kParked;
  if (run.blocks == 0) return std::nullopt;

  const std::int32_t end = hit.whole.blocks + run.blocks;
  hit.tokens = hit.whole.blocks * settings_.block_size;
  hit.state = {end * settings_.block_size, end * settings_.block_size};
  if (blocks_to_emit(sequence) + spare + state_to_start(sequence, hit.state) - hit.whole.held +
          blocks_promised() >
      pool_->available())
    return blocked_by_kv();
  // If these blocks are still being stored, the load waits and the pass does not.
  const Time pass_fence = tiers_->exchange_fence({});
  open(sequence, hit);
  grow(sequence, end);
  tiers_->load({prompt.edge, hit.whole.blocks, end}, sequence.id,
               tiers_->exchange_fence(pass_fence));
  sequence.offload.gpu_hit = hit.whole.blocks;
  sequence.offload.loading = true;
  return Verdict::kParked;
}

std::int64_t OffloadingScheduler::blocks_promised() const {
  std::int64_t blocks = 0;
  for (const auto* sequences : {&running_, &parked_})
    for (const Sequence* sequence : *sequences)
      if (sequence->has_lease && !sequence->decoding && !sequence->ending)
        blocks += std::max(0, blocks_to_emit(*sequence) - sequence->blocks);
  return blocks;
}

void OffloadingScheduler::store_rows() {
  for (const Row& row : rows_) store(*row.sequence);
}

void OffloadingScheduler::store(Sequence& sequence) {
  Sequence::Offload& offload = sequence.offload;
  const bool fenced = std::exchange(offload.fenced, false);
  const std::int32_t end = std::min(sequence.computed, sequence.prompt) / settings_.block_size;
  const kv::BlockRange blocks{sequence.tokens.edge, offload.offered, end};
  // More than the pool holds would never fit, however often it were tried.
  offload.owes_store = blocks.size() > 0 && blocks.size() <= tiers_->host().capacity();
  if (!offload.owes_store || fenced) return;
  const std::optional<kv::Job*> job = tiers_->store(blocks);
  if (!job) return;
  offload.offered = end;
  offload.owes_store = false;
  if (*job == nullptr) return;
  (*job)->request = sequence.id;
  (*job)->request_holds = true;
  if (tiers_->settings().host.shared) (*job)->lease = hold_blocks(sequence, **job);
  tiers_->renew({blocks.edge, 0, sequence.prompt / settings_.block_size});
}

kv::LeaseId OffloadingScheduler::hold_blocks(const Sequence& sequence, const kv::Job& store) {
  if (spare_leases_.empty()) spare_leases_.push_back(new_lease());
  const kv::LeaseId lease = spare_leases_.back();
  spare_leases_.pop_back();
  pool_->assign(lease, {.request = sequence.id, .priority = sequence.priority, .uses = false});
  pool_->share(lease, sequence.lease, store.parts);
  return lease;
}

void OffloadingScheduler::grow_past_stores(Sequence& sequence, std::int32_t blocks) {
  const Time earlier = tiers_->exchange_fence({});
  grow(sequence, blocks);
  const Time own = tiers_->exchange_fence(earlier);
  sequence.offload.fenced = own != Time{} && !sequence.decoding;
  tiers_->raise_fence(own);
}

void OffloadingScheduler::await_store(const Sequence& victim) {
  const kv::Job* job = tiers_->store_of(victim.id);
  if (job && !job->lease && job->end != kNever) tiers_->raise_fence(job->end);
}

}  // namespace servecast::engine
