#include "kv/eviction/future.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>

#include "kv/block_range.h"

namespace servecast::kv {
namespace {

using Reuse = Future::Reuse;

void append(std::vector<Reuse>& reuses, Reuse reuse) {
  if (reuses.empty() || reuses.back().visit != reuse.visit) reuses.push_back(reuse);
  reuses.back().end = reuse.end;
}

}  // namespace

// Goes backwards, keeping for each edge the later visits that no sooner one hides: the soonest is
// last, and reaches least far.
void Future::add_rank(const workload::PrefixTree& tree, Tokens block_size,
                      std::span<const Visit> visits) {
  Rank& rank = ranks_.emplace_back();
  rank.reuses.resize(visits.size());
  for (const Visit& visit : visits) rank.final_blocks.push_back(visit.computed / block_size);
  boost::unordered_flat_map<workload::EdgeId, std::vector<Reuse>> later;
  std::vector<BlockRange> parts;
  for (auto id = static_cast<VisitId>(visits.size()); id-- > 0;) {
    const Visit& visit = visits[id];
    const std::int32_t hittable = visit.hittable / block_size;
    split_by_edge(tree, block_size, {visit.tokens.edge, 0, visit.tokens.length / block_size},
                  parts);
    for (const BlockRange& part : parts) {
      std::vector<Reuse>& known = later[part.edge];
      for (const Reuse& reuse : known | std::views::reverse) {
        append(rank.reuses[id], {std::min(reuse.end, part.end), reuse.visit});
        if (reuse.end >= part.end) break;
      }
      if (hittable <= part.begin) continue;
      const std::int32_t end = std::min(hittable, part.end);
      while (!known.empty() && known.back().end <= end) known.pop_back();
      known.push_back({end, id});
    }
    append(rank.reuses[id], {std::numeric_limits<std::int32_t>::max(), kNoVisit});
  }
}

void Future::on_arrival(workload::RequestId id, Place place) {
  if (id >= places_.size()) places_.resize(id + 1);
  places_[id] = place;
}

void Future::on_outcome(workload::RequestId id) {
  if (const auto rank = rank_of(id)) ranks_[*rank].ended.push_back(places_[id].visit);
}

}  // namespace servecast::kv
