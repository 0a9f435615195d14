#pragma once

#include <cstdint>
#include <vector>

#include "kv/block_range.h"
#include "workload/prefix_tree.h"

namespace servecast::kv {

/// A block's names in KV events, as Dynamo makes them.
struct BlockHash {
  std::uint64_t block = 0;   ///< of its tokens and all before them
  std::uint64_t tokens = 0;  ///< of its tokens alone

  bool operator==(const BlockHash&) const = default;
};

/// Hashes the blocks of a tree over `PrefixTree::token_ids`, each only once while its edge lives.
class BlockHasher {
 public:
  BlockHasher(const workload::PrefixTree& tree, Tokens block_size)
      : tree_(tree), block_size_(block_size) {}

  /// In order. The result lasts until the next call.
  const std::vector<BlockHash>& hashes(const BlockRange& blocks);

 private:
  struct EdgeHashes {
    std::uint64_t serial = 0;
    std::vector<BlockHash> hashes;  // from the edge's first block
  };

  const std::vector<BlockHash>& hash_edge(const BlockRange& part, std::uint64_t parent);

  const workload::PrefixTree& tree_;
  Tokens block_size_;
  std::vector<EdgeHashes> edges_;
  std::vector<BlockRange> parts_;
  std::vector<std::uint32_t> tokens_;
  std::vector<BlockHash> result_;
};

}  // namespace servecast::kv
