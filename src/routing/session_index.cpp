#include "routing/session_index.h"

#include <algorithm>
#include <chrono>

namespace servecast::routing {
namespace {

constexpr Duration kIdleLimit = std::chrono::hours(1);
/// Of one session on one target.
constexpr std::ptrdiff_t kMostFrontiers = 8;

}  // namespace

SessionIndex::~SessionIndex() {
  sessions_.for_each([&](const Frontiers& frontiers) { release(frontiers); });
}

SessionIndex::Holdings SessionIndex::visit(std::uint64_t session, TargetId target,
                                           const BlockSets& cached, Time now) {
  sessions_.expire(now, kIdleLimit, kMostRemembered, [&](const Frontiers& frontiers) {
    release(frontiers);
    return true;
  });
  Holdings holdings;
  TargetId counted = kNoTarget;
  for (const Frontier& frontier : sessions_.use(session, now)) {
    kv::split_by_edge(tree_, block_size_, frontier.blocks, parts_);
    const std::int32_t left = cached.leading(frontier.target, parts_);
    if (frontier.target == target) holdings.blocks = std::max(holdings.blocks, left);
    if (left == 0 || frontier.target == counted) continue;
    counted = frontier.target;
    ++holdings.targets;
  }
  return holdings;
}

void SessionIndex::advance(std::uint64_t session, TargetId target, kv::BlockRange blocks) {
  Frontiers* all = sessions_.find(session);
  if (all == nullptr || blocks.end == 0) return;
  blocks = {tree_.edge_at({blocks.edge}, blocks.end * block_size_ - 1), 0, blocks.end};
  const auto own = std::ranges::equal_range(*all, target, {}, &Frontier::target);
  if (std::ranges::any_of(own, [&](const Frontier& old) { return leads_to(blocks, old.blocks); }))
    return;
  tree_.retain(blocks.edge);
  auto replaced =
      std::ranges::find_if(own, [&](const Frontier& old) { return leads_to(old.blocks, blocks); });
  if (replaced == own.end() && std::ssize(own) < kMostFrontiers) {
    all->insert(own.end(), {target, blocks});
    return;
  }
  if (replaced == own.end()) replaced = std::ranges::rotate(own, own.begin() + 1).begin();
  tree_.release(replaced->blocks.edge);
  replaced->blocks = blocks;
}

bool SessionIndex::leads_to(const kv::BlockRange& prefix, const kv::BlockRange& whole) const {
  return prefix.end <= whole.end &&
         tree_.edge_at({whole.edge}, prefix.end * block_size_ - 1) == prefix.edge;
}

void SessionIndex::release(const Frontiers& frontiers) {
  for (const Frontier& frontier : frontiers) tree_.release(frontier.blocks.edge);
}

}  // namespace servecast::routing
