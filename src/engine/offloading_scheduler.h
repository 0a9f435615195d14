#pragma once

#include <optional>
#include <vector>

#include "engine/paged_scheduler.h"

namespace servecast::engine {

/// A scheduler with vLLM's offloading connector. It writes whole prompt blocks through to the host.
/// A request that hits there is parked, without a slot or any budget, while its blocks are loaded.
///
/// These are for a rank that has tiers.
class OffloadingScheduler : public PagedScheduler {
 protected:
  enum class Verdict : std::uint8_t {
    kTaken,  ///< admitted or rejected
    kParked,
    kBlocked,  ///< it stays where it is, and none may pass it
  };

  using PagedScheduler::PagedScheduler;

  Verdict blocked_by_kv() {
    lack_ = Lack::kKv;
    return Verdict::kBlocked;
  }

  /// What a request holds when it gets its next token.
  virtual std::int32_t blocks_to_emit(const Sequence& sequence) const = 0;
  bool prefetches() const final { return false; }
  void on_transfer(const kv::Job& job) final;
  void release_kv(Sequence& sequence) final;

  /// For a request that holds nothing; no verdict if it should be admitted in the ordinary way.
  /// `hit` is what the GPU has of its prompt.
  /// A load needs room for its whole request, for the other prompts under way and `spare` blocks.
  std::optional<Verdict> look_below(Sequence& sequence, Prefix hit, std::int64_t spare);
  /// Offers the host what the rows of this pass compute.
  void store_rows();
  /// Notes whether taking `blocks` for `sequence` has to wait for a store.
  void grow_past_stores(Sequence& sequence, std::int32_t blocks);
  /// The pass has to wait for a store of the request that it pre-empts.
  void await_store(const Sequence& victim);

 private:
  std::int64_t blocks_promised() const;
  void store(Sequence& sequence);
  /// Keeps the GPU blocks of a store to a shared pool.
  kv::LeaseId hold_blocks(const Sequence& sequence, const kv::Job& store);

  std::vector<kv::LeaseId> spare_leases_;
};

}  // namespace servecast::engine
