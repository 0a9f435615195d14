#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kv/block_range.h"
#include "kv/listener.h"

namespace servecast::kv {

/// The blocks in host memory or in storage, one copy of each. A block may outlast its parent. Those
/// that no transfer uses are idle, and are evicted oldest first; of blocks that become newest
/// together, the last goes first.
class TierPool {
 public:
  enum class State : std::uint8_t {
    kAbsent,
    kPending,  ///< it has a slot, which a transfer pins and has yet to fill
    kPinned,
    kIdle,
  };
  struct Run {
    BlockRange blocks;  ///< on one edge
    State state = State::kAbsent;
    std::uint32_t writer = 0;
  };

  virtual ~TierPool() = default;

  std::int64_t capacity() const { return capacity_; }
  std::int64_t resident() const { return capacity_ - empty_ - pending_; }
  /// Resident and pending blocks.
  std::int64_t used() const { return capacity_ - empty_; }
  /// Empty and idle blocks.
  std::int64_t available() const { return empty_ + idle_; }
  std::int64_t evictions() const { return evictions_; }
  void add_listener(Listener& listener) { listeners_.push_back(&listener); }

  /// Replaces `runs` with the states of `blocks`, in order, each run as long as it can be.
  virtual void survey(const BlockRange& blocks, std::vector<Run>& runs) = 0;
  /// Makes absent blocks pending, for which it must have room available.
  virtual void reserve(const BlockRange& blocks, std::uint32_t writer) = 0;
  /// Makes pending blocks pinned.
  virtual void fill(const BlockRange& blocks) = 0;
  /// The blocks are resident.
  virtual void pin(const BlockRange& blocks) = 0;
  /// Blocks that lose their last pin become the newest.
  virtual void unpin(const BlockRange& blocks) = 0;
  /// These two act on the idle ones among `blocks`.
  virtual void renew(const BlockRange& blocks) = 0;
  virtual void drop(const BlockRange& blocks) = 0;

 protected:
  explicit TierPool(std::int64_t blocks) : capacity_(blocks), empty_(blocks) {}

  /// Extends the last run, if `run` continues it.
  static void append(std::vector<Run>& runs, const Run& run) {
    if (!runs.empty() && runs.back().blocks.edge == run.blocks.edge &&
        runs.back().state == run.state && runs.back().writer == run.writer) {
      runs.back().blocks.end = run.blocks.end;
    } else {
      runs.push_back(run);
    }
  }
  void tell_stored(const BlockRange& blocks) const {
    for (Listener* listener : listeners_) listener->on_store(blocks, std::nullopt);
  }
  void tell_evicted(const BlockRange& blocks) const {
    for (Listener* listener : listeners_) listener->on_evict(blocks);
  }

  const std::int64_t capacity_;
  std::int64_t empty_;
  std::int64_t idle_ = 0;
  std::int64_t pending_ = 0;
  std::int64_t evictions_ = 0;

 private:
  std::vector<Listener*> listeners_;
};

/// Keeps ranges of blocks, so that its cost follows requests and not their lengths.
std::unique_ptr<TierPool> make_extent_tier(workload::PrefixTree& tree, Tokens block_size,
                                           std::int64_t blocks);

}  // namespace servecast::kv
