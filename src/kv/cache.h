#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "base/time.h"
#include "kv/eviction.h"
#include "kv/listener.h"
#include "workload/prefix_tree.h"

namespace servecast::kv {

class Ranking;
struct Appraisal;
struct Precedence;

/// Names the cached blocks that one request holds. Callers keep ids small by reusing them.
using LeaseId = std::uint32_t;

/// The request that has a lease.
struct Tenant {
  workload::RequestId request = 0;
  std::int32_t priority = 0;
  Duration pin{};
  /// False if it only keeps the blocks in place, as for a copy, which eviction counts as no use.
  bool uses = true;
};

struct CacheSettings {
  Tokens block_size = 1;
  std::int64_t blocks = 0;
  /// A radix cache evicts only the pages needed from the end of a leaf.
  bool trims_leaves = false;
  EvictionSettings eviction{};
  std::uint32_t rank = 0;        ///< its index in its pool
  const Time* now = nullptr;     ///< for eviction that goes by time
  Listener* listener = nullptr;  ///< if any
};

/// Blocks that are of use only at one position of a path, and only all together.
struct Checkpoint {
  enum class Kind : std::uint8_t {
    kState,         ///< what recurrent and window layers know at that position
    kPartialBlock,  ///< the KV from the last block boundary up to it
  };

  Kind kind = Kind::kState;
  workload::EdgeId edge = workload::PrefixTree::kRoot;  ///< holds its last token
  Tokens position = 0;
  std::int64_t blocks = 0;
  std::int32_t holders = 0;
  /// Never repeats, and is 0 once it is gone: so whoever does not hold it can tell.
  std::uint64_t serial = 0;
};

/// One rank's KV memory, counted in blocks. A block is empty, anonymous (held, and known only by
/// count), or cached; a cached block without holders is idle, and may be evicted.
///
/// A subclass caches the blocks of tokens. This class caches checkpoints, which age among them.
class Cache {
 public:
  virtual ~Cache();

  /// Says whose a lease is, until it is assigned again.
  void assign(LeaseId lease, const Tenant& tenant) {
    if (lease >= tenants_.size()) tenants_.resize(lease + 1);
    tenants_[lease] = tenant;
  }
  /// Whether what it evicts depends on when, so that passes cannot be skipped for now.
  bool changes_with_time() const { return ranking_ && has_pins(); }

  /// Empty and idle blocks.
  std::int64_t available() const { return empty_ + idle_; }
  std::int64_t idle() const { return idle_; }
  /// Evicts until `count` blocks are empty, as far as it can.
  void make_room(std::int64_t count) {
    if (count > empty_) evict(count - empty_);
  }
  /// Makes `count` available blocks anonymous.
  void allocate(std::int64_t count) {
    if (count > empty_) evict_for(count);
    empty_ -= count;
  }
  /// Makes anonymous blocks empty.
  void free(std::int64_t count) { empty_ += count; }

  /// Makes a checkpoint of anonymous blocks, and holds it. One at position 0 is never found.
  Checkpoint& add_checkpoint(Checkpoint::Kind kind, workload::Path path, Tokens position,
                             std::int64_t blocks);
  /// The oldest copy of the last checkpoint within `most` tokens of `path`, if any.
  Checkpoint* find_checkpoint(Checkpoint::Kind kind, workload::Path path, Tokens most) const;
  void hold(Checkpoint& checkpoint);
  void release(Checkpoint& checkpoint);
  /// Empties the blocks of an idle checkpoint.
  void drop(Checkpoint& checkpoint);

 protected:
  static constexpr std::uint64_t kLatest = std::numeric_limits<std::uint64_t>::max();

  Cache(workload::PrefixTree& tree, const CacheSettings& settings);

  void tell_stored(LeaseId lease, const BlockRange& blocks) const {
    if (listener_) listener_->on_store(blocks, tenants_[lease].request);
  }
  void tell_evicted(const BlockRange& blocks) const {
    if (listener_) listener_->on_evict(blocks);
  }

  const Tenant& tenant(LeaseId lease) const { return tenants_[lease]; }

  /// Empties at least `count` idle blocks, or all of them.
  virtual void evict(std::int64_t count) = 0;
  /// Evicts the checkpoint idle longest, if that is since before `stamp`. Returns its blocks, or 0.
  std::int64_t evict_checkpoint_before(std::uint64_t stamp) {
    return oldest_checkpoint_stamp_ < stamp ? evict_checkpoint() : 0;
  }

  // Only with a `ranking_`.
  /// The same, if it goes before `precedence`.
  std::int64_t evict_checkpoint_before(const Precedence& precedence);
  /// Has the policy appraise the first `blocks` of `path`, which `lease` is letting go of, and
  /// credits the checkpoints among them. The caller credits the blocks.
  const Appraisal& appraise(LeaseId lease, workload::Path path, std::int32_t blocks);

  workload::PrefixTree& tree_;
  std::int64_t empty_;
  std::int64_t idle_ = 0;
  std::uint64_t clock_ = 0;           ///< stamps come from it
  std::unique_ptr<Ranking> ranking_;  ///< null under `lru`

 private:
  struct Entry;
  struct Checkpoints;

  void evict_for(std::int64_t count);
  std::int64_t evict_checkpoint();
  void join_idle(Entry& entry);
  void leave_idle(Entry& entry);
  bool has_pins() const;
  void credit_checkpoint(Entry& entry, const Appraisal& appraisal);

  Tokens tokens_per_block_;
  Listener* listener_;
  std::vector<Tenant> tenants_;               // by lease
  std::unique_ptr<Checkpoints> checkpoints_;  // made with the first
  std::uint64_t oldest_checkpoint_stamp_ = kLatest;
};

}  // namespace servecast::kv
