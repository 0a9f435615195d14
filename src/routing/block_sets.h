#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kv/block_range.h"
#include "routing/decision.h"

namespace servecast::routing {

/// Blocks cut by edge and in order, as `kv::split_by_edge` leaves them.
using Parts = std::span<const kv::BlockRange>;

/// For each target, a set of the blocks of a prefix tree in which copies are counted. It keeps
/// ranges, so its cost follows the edges of a prompt and not its length.
class BlockSets {
 public:
  /// In place of a target: blocks that all of them have.
  static constexpr TargetId kEveryone = kNoTarget;

  explicit BlockSets(workload::PrefixTree& tree) : tree_(tree) {}
  BlockSets(const BlockSets&) = delete;
  BlockSets& operator=(const BlockSets&) = delete;
  ~BlockSets();

  bool empty() const { return edges_in_use_ == 0; }

  /// These return how many blocks got their first copy, or lost their last. Removing a block that
  /// is absent does nothing.
  std::int32_t add(TargetId target, Parts parts) { return change(target, parts, 1); }
  std::int32_t remove(TargetId target, Parts parts) { return change(target, parts, -1); }
  void clear(TargetId target);

  /// Moves each target's `reach` along `prompt`, for as long as it has the next block. None starts
  /// beyond `furthest`; returns the same for where they end.
  std::int32_t follow(Parts prompt, std::span<std::int32_t> reach, std::int32_t furthest) const;
  /// The leading blocks of `prompt` that one target has itself.
  std::int32_t leading(TargetId target, Parts prompt) const;

 private:
  struct Run {
    TargetId target;
    std::int32_t begin;
    std::int32_t end;
    std::int32_t copies;
  };

  std::int32_t change(TargetId target, Parts parts, std::int32_t copies);
  std::int32_t change(TargetId target, const kv::BlockRange& part, std::int32_t copies);
  void let_go(workload::EdgeId edge);

  workload::PrefixTree& tree_;
  /// By edge, which is retained while it has any: by target and then position, without overlaps.
  std::vector<std::vector<Run>> runs_;
  std::size_t edges_in_use_ = 0;
  std::vector<Run> replacement_;
};

}  // namespace servecast::routing
