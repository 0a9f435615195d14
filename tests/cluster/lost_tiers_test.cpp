#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <memory>

#include "kv/tiers/tiers.h"
#include "workload/prefix_tree.h"

namespace servecast::kv {
namespace {

TierPool* newest_tier_pool = nullptr;

std::unique_ptr<TierPool> make_watched_tier(workload::PrefixTree& tree, Tokens block_size,
                                            std::int64_t blocks) {
  std::unique_ptr<TierPool> pool = make_extent_tier(tree, block_size, blocks);
  newest_tier_pool = pool.get();
  return pool;
}

// A pool keeps the edges of its blocks in the tree.
TEST(LostWorker, ItsOwnPoolGoesOnceNothingIsReadFromIt) {
  for (const bool is_shared : {false, true}) {
    workload::PrefixTree tree;
    const Time now(from_ms(1));
    Tiers tiers(tree, make_watched_tier, now);
    const OffloadSettings settings{.host = {.blocks = 8, .shared = is_shared}};
    Port& lost = tiers.connect({settings, 1});
    TierPool& pool = *newest_tier_pool;
    const std::array<std::uint64_t, 2> ids = {1, 2};
    const BlockRange blocks{tree.extend({}, {ids, 1, 2}).edge, 0, 2};
    pool.reserve(blocks, 0);
    pool.fill(blocks);
    tree.release(blocks.edge);

    lost.disconnect();
    tiers.connect({settings, 1}).disconnect();
    ASSERT_EQ(tree.size(), 1);
    pool.unpin(blocks);
    tiers.connect({settings, 1});
    EXPECT_EQ(tree.size(), is_shared ? 1 : 0);
  }
}

}  // namespace
}  // namespace servecast::kv
