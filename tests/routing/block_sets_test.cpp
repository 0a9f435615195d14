#include "routing/block_sets.h"

#include <gtest/gtest.h>

#include <map>
#include <tuple>
#include <vector>

#include "support/dice.h"

namespace servecast::routing {
namespace {

using workload::Path;

constexpr Tokens kBlock = 3;
constexpr TargetId kTargets = 3;

/// The same sets, a block at a time.
class NaiveSets {
 public:
  explicit NaiveSets(const workload::PrefixTree& tree) : tree_(tree) {}

  std::int32_t change(TargetId target, Path path, int begin, int end, int copies) {
    std::int32_t changed = 0;
    for (int block = begin; block < end; ++block) {
      int& count = at(target, path, block);
      changed += count == (copies > 0 ? 0 : 1) ? 1 : 0;
      count = std::max(0, count + copies);
    }
    return changed;
  }
  std::int32_t reach(TargetId target, Path path, int block) {
    while (block < path.length / kBlock && at(target, path, block) > 0) ++block;
    return block;
  }

 private:
  int& at(TargetId target, Path path, int block) {
    return copies_[{target, tree_.edge_at(path, (block + 1) * kBlock - 1), block}];
  }

  const workload::PrefixTree& tree_;
  std::map<std::tuple<TargetId, workload::EdgeId, int>, int> copies_;
};

std::vector<Path> draw_prompts(testing::Dice& dice, workload::PrefixTree& tree) {
  std::vector<Path> prompts;
  for (int i = 0; i < 8; ++i) {
    std::vector<std::uint64_t> ids(dice.between(2, 12));
    for (std::uint64_t& id : ids) id = dice.chance(0.8) ? 0 : 1;
    prompts.push_back(tree.extend({}, {ids, 2, 2 * static_cast<Tokens>(ids.size())}));
  }
  return prompts;
}

TEST(BlockSets, AgreeWithACountForEachBlock) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    testing::Dice dice(seed);
    workload::PrefixTree tree;
    const std::vector<Path> prompts = draw_prompts(dice, tree);
    BlockSets sets(tree);
    NaiveSets naive(tree);
    std::vector<kv::BlockRange> parts;
    for (int step = 0; step < 200; ++step) {
      const Path path = prompts[dice.between(0, 7)];
      const TargetId target = dice.between(0, kTargets - 1);
      const int end = dice.between(1, path.length / kBlock);
      const int begin = dice.chance(0.5) ? 0 : dice.between(0, end - 1);
      const bool adds = dice.chance(0.45);
      kv::split_by_edge(tree, kBlock, {path.edge, begin, end}, parts);
      ASSERT_EQ(adds ? sets.add(target, parts) : sets.remove(target, parts),
                naive.change(target, path, begin, end, adds ? 1 : -1));

      kv::split_by_edge(tree, kBlock, {path.edge, 0, path.length / kBlock}, parts);
      std::vector<std::int32_t> reach(kTargets, begin);
      sets.follow(parts, reach, begin);
      for (TargetId other = 0; other < kTargets; ++other)
        ASSERT_EQ(reach[other], naive.reach(other, path, begin));
      ASSERT_EQ(sets.leading(target, parts), naive.reach(target, path, 0));
    }
    for (const Path path : prompts) tree.release(path.edge);
    for (TargetId target = 0; target < kTargets; ++target) sets.clear(target);
    EXPECT_TRUE(sets.empty());
    EXPECT_EQ(tree.size(), 0);
  }
}

}  // namespace
}  // namespace servecast::routing
