#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "workload/request.h"

namespace servecast::kv {

/// Which requests will use the blocks of one pool's ranks, and in what order. It is made from one
/// run and serves another, so it holds no path, time or request id of the first.
class Future {
 public:
  /// Numbers the visits of one rank, in order.
  using VisitId = std::uint32_t;
  static constexpr VisitId kNoVisit = std::numeric_limits<VisitId>::max();

  /// A request's stay on a rank in the first run.
  struct Visit {
    workload::Path tokens;
    Tokens hittable = 0;  ///< the leading tokens that it takes from the cache if it can
    Tokens computed = 0;  ///< those with KV when it ended
  };
  /// The next visit to want the blocks from the end of the reuse before it up to `end`.
  struct Reuse {
    std::int32_t end = 0;
    VisitId visit = kNoVisit;
  };
  struct Place {
    std::uint32_t rank = 0;
    VisitId visit = kNoVisit;
  };

  /// Adds the next rank of the pool.
  void add_rank(const workload::PrefixTree& tree, Tokens block_size, std::span<const Visit> visits);

  /// Says which visit a request of the second run repeats.
  void on_arrival(workload::RequestId id, Place place);
  void on_outcome(workload::RequestId id);

  /// Where the request ran the first time, if it did.
  std::optional<std::uint32_t> rank_of(workload::RequestId id) const {
    const bool known = id < places_.size() && places_[id].visit != kNoVisit;
    return known ? std::optional(places_[id].rank) : std::nullopt;
  }
  VisitId visit_of(std::uint32_t rank, workload::RequestId id) const {
    return rank_of(id) == rank ? places_[id].visit : kNoVisit;
  }
  /// None for a rank that the first run left idle, or never started.
  std::size_t visit_count(std::uint32_t rank) const {
    return rank < ranks_.size() ? ranks_[rank].reuses.size() : 0;
  }
  /// They cover any number of blocks.
  std::span<const Reuse> reuses(std::uint32_t rank, VisitId visit) const {
    return ranks_[rank].reuses[visit];
  }
  /// A request that lets go of fewer blocks has been pre-empted.
  std::int32_t final_blocks(std::uint32_t rank, VisitId visit) const {
    return ranks_[rank].final_blocks[visit];
  }
  /// The visits whose requests have ended, until the rank clears them.
  std::vector<VisitId>& ended(std::uint32_t rank) { return ranks_[rank].ended; }

 private:
  struct Rank {
    std::vector<std::vector<Reuse>> reuses;  // by visit
    std::vector<std::int32_t> final_blocks;  // likewise
    std::vector<VisitId> ended;
  };

  std::vector<Rank> ranks_;
  std::vector<Place> places_;  // by request of the second run
};

}  // namespace servecast::kv
