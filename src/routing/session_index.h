#pragma once

#include <cstdint>
#include <vector>

#include "routing/block_sets.h"
#include "routing/expiring_map.h"

namespace servecast::routing {

/// The prefixes that each session has had on each target. It keeps only their last blocks, the
/// frontiers; how much of each is left is for the targets' own sets to say.
class SessionIndex {
 public:
  struct Holdings {
    std::int32_t blocks = 0;   ///< of its longest prefix on the target asked about
    std::int32_t targets = 0;  ///< that hold some of any
  };

  SessionIndex(workload::PrefixTree& tree, Tokens block_size)
      : tree_(tree), block_size_(block_size) {}
  SessionIndex(const SessionIndex&) = delete;
  SessionIndex& operator=(const SessionIndex&) = delete;
  ~SessionIndex();

  /// A request of `session` is placed on `target`. Returns what the session had until now.
  Holdings visit(std::uint64_t session, TargetId target, const BlockSets& cached, Time now);
  /// A session that has been visited has `blocks` on `target`, and all before them.
  void advance(std::uint64_t session, TargetId target, kv::BlockRange blocks);

 private:
  struct Frontier {
    TargetId target;
    kv::BlockRange blocks;  // from 0; its edge holds the last, and is retained
  };
  using Frontiers = std::vector<Frontier>;

  bool leads_to(const kv::BlockRange& prefix, const kv::BlockRange& whole) const;
  void release(const Frontiers& frontiers);

  workload::PrefixTree& tree_;
  Tokens block_size_;
  ExpiringMap<Frontiers> sessions_;
  std::vector<kv::BlockRange> parts_;
};

}  // namespace servecast::routing
