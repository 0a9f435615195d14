#include "kv/block_hashes.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace servecast::kv {
namespace {

constexpr std::uint64_t kSeed = 1337;

template <typename Word>
std::uint64_t hash(std::span<const Word> words) {
  static_assert(std::endian::native == std::endian::little, "the recipe hashes such words");
  return XXH3_64bits_withSeed(words.data(), words.size_bytes(), kSeed);
}

}  // namespace

const std::vector<BlockHash>& BlockHasher::hashes(const BlockRange& blocks) {
  result_.clear();
  split_by_edge(tree_, block_size_, {blocks.edge, 0, blocks.end}, parts_);
  std::uint64_t parent = 0;
  for (const BlockRange& part : parts_) {
    const auto known = hash_edge(part, parent).begin();
    const std::int32_t unwanted = std::clamp(blocks.begin - part.begin, 0, part.size());
    result_.insert(result_.end(), known + unwanted, known + part.size());
    parent = known[part.size() - 1].block;
  }
  return result_;
}

// `part` begins at its edge's first block, which follows the block `parent`.
const std::vector<BlockHash>& BlockHasher::hash_edge(const BlockRange& part, std::uint64_t parent) {
  if (part.edge >= edges_.size()) edges_.resize(part.edge + 1);
  EdgeHashes& edge = edges_[part.edge];
  if (edge.serial != tree_.serial(part.edge)) edge = {tree_.serial(part.edge), {}};
  for (auto block = part.begin + static_cast<std::int32_t>(edge.hashes.size()); block < part.end;
       ++block) {
    tree_.token_ids({part.edge, (block + 1) * block_size_}, block * block_size_, tokens_);
    const std::uint64_t own = hash<std::uint32_t>(tokens_);
    const std::array chain = {edge.hashes.empty() ? parent : edge.hashes.back().block, own};
    edge.hashes.push_back({block == 0 ? own : hash<std::uint64_t>(chain), own});
  }
  return edge.hashes;
}

}  // namespace servecast::kv
