#include "kv/cache.h"

#include <algorithm>
#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/error.h"
#include "base/slab.h"
#include "kv/eviction/ranking.h"

namespace servecast::kv {

using workload::EdgeId;
using workload::Path;
using workload::PrefixTree;

using IdleHook = boost::intrusive::list_member_hook<>;

struct Cache::Entry : Checkpoint {
  struct Place : Ranked {
    Entry* entry = nullptr;
  };

  // Among the checkpoints of its edge.
  Entry* older = nullptr;
  Entry* newer = nullptr;
  std::uint64_t idle_since = 0;
  IdleHook idle_hook;
  Place ranked;
};

struct Cache::Checkpoints {
  Slab<Entry> entries;
  boost::unordered_flat_map<EdgeId, Entry*> newest_by_edge;
  boost::intrusive::list<Entry, boost::intrusive::member_hook<Entry, IdleHook, &Entry::idle_hook>>
      idle;                        // oldest first
  IdleOrder<Entry::Place> ranked;  // in place of that, with a ranking
};

Cache::Cache(PrefixTree& tree, const CacheSettings& settings)
    : tree_(tree),
      empty_(settings.blocks),
      tokens_per_block_(settings.block_size),
      listener_(settings.listener) {
  if (settings.eviction.policy != EvictionPolicy::kLru)
    ranking_ = std::make_unique<Ranking>(tree, settings);
}

Cache::~Cache() {
  if (!checkpoints_) return;
  for (const auto& edge : checkpoints_->newest_by_edge) tree_.release(edge.first);
}

Checkpoint& Cache::add_checkpoint(Checkpoint::Kind kind, Path path, Tokens position,
                                  std::int64_t blocks) {
  ensure(blocks > 0, "a checkpoint takes room");
  if (!checkpoints_) checkpoints_ = std::make_unique<Checkpoints>();
  Entry& entry = checkpoints_->entries.take();
  static_cast<Checkpoint&>(entry) = {
      .kind = kind, .position = position, .blocks = blocks, .holders = 1, .serial = ++clock_};
  entry.ranked = {{}, &entry};
  entry.edge = position > 0 ? tree_.edge_at(path, position - 1) : PrefixTree::kRoot;
  Entry*& newest = checkpoints_->newest_by_edge[entry.edge];
  entry.older = newest;
  entry.newer = nullptr;
  if (newest) {
    newest->newer = &entry;
  } else {
    tree_.retain(entry.edge);
  }
  newest = &entry;
  return entry;
}

Checkpoint* Cache::find_checkpoint(Checkpoint::Kind kind, Path path, Tokens most) const {
  if (!checkpoints_) return nullptr;
  for (EdgeId edge = path.edge; edge != PrefixTree::kRoot; edge = tree_.parent(edge)) {
    if (tree_.start(edge) >= most) continue;
    const auto known = checkpoints_->newest_by_edge.find(edge);
    Entry* best = nullptr;
    Entry* entry = known == checkpoints_->newest_by_edge.end() ? nullptr : known->second;
    for (; entry; entry = entry->older) {
      const bool usable = entry->kind == kind && entry->position <= most;
      if (usable && (!best || entry->position >= best->position)) best = entry;
    }
    if (best) return best;
    most = tree_.start(edge);
  }
  return nullptr;
}

void Cache::hold(Checkpoint& checkpoint) {
  if (checkpoint.holders++ == 0) leave_idle(static_cast<Entry&>(checkpoint));
}

void Cache::release(Checkpoint& checkpoint) {
  if (--checkpoint.holders > 0) return;
  auto& entry = static_cast<Entry&>(checkpoint);
  entry.idle_since = ++clock_;
  join_idle(entry);
}

void Cache::drop(Checkpoint& checkpoint) {
  ensure(checkpoint.holders == 0 && checkpoint.serial != 0, "only idle checkpoints are dropped");
  auto& entry = static_cast<Entry&>(checkpoint);
  leave_idle(entry);
  empty_ += entry.blocks;
  if (entry.older) entry.older->newer = entry.newer;
  if (entry.newer) {
    entry.newer->older = entry.older;
  } else if (entry.older) {
    checkpoints_->newest_by_edge[entry.edge] = entry.older;
  } else {
    checkpoints_->newest_by_edge.erase(entry.edge);
    tree_.release(entry.edge);
  }
  entry.serial = 0;
  checkpoints_->entries.give_back(entry);
}

void Cache::evict_for(std::int64_t count) {
  ensure(count <= available(), "blocks are allocated only when available");
  evict(count - empty_);
}

std::int64_t Cache::evict_checkpoint() {
  Entry& victim = checkpoints_->idle.front();
  drop(victim);
  return victim.blocks;
}

std::int64_t Cache::evict_checkpoint_before(const Precedence& precedence) {
  const Entry::Place* first = checkpoints_ ? checkpoints_->ranked.first(*ranking_) : nullptr;
  if (!first || first->precedence > precedence) return 0;
  drop(*first->entry);
  return first->entry->blocks;
}

const Appraisal& Cache::appraise(LeaseId lease, Path path, std::int32_t blocks) {
  const Appraisal& appraisal = ranking_->appraise(tenants_[lease], {path.edge, 0, blocks});
  if (!checkpoints_) return appraisal;
  checkpoints_->ranked.demote(appraisal.lapsed, *ranking_);
  // Those in its last, partial block count too.
  Tokens most = std::min(path.length, (blocks + 1) * tokens_per_block_ - 1);
  for (EdgeId edge = path.edge; edge != PrefixTree::kRoot; edge = tree_.parent(edge)) {
    const auto known = checkpoints_->newest_by_edge.find(edge);
    Entry* entry = known == checkpoints_->newest_by_edge.end() ? nullptr : known->second;
    for (; entry; entry = entry->older)
      if (entry->position <= most) credit_checkpoint(*entry, appraisal);
    most = std::min(most, tree_.start(edge));
  }
  return appraisal;
}

// It is of use only with the blocks before it, so it gets the credit of the last.
void Cache::credit_checkpoint(Entry& entry, const Appraisal& appraisal) {
  const auto credit = std::ranges::lower_bound(
      appraisal.credits, entry.position / tokens_per_block_, {}, &Credit::end);
  if (entry.holders == 0) leave_idle(entry);
  if (credit != appraisal.credits.end()) ranking_->credit(entry.ranked.standing, *credit);
  entry.ranked.standing.credited = true;
  if (entry.holders == 0) join_idle(entry);
}

bool Cache::has_pins() const { return ranking_->has_pins(); }

void Cache::join_idle(Entry& entry) {
  idle_ += entry.blocks;
  if (!ranking_) {
    checkpoints_->idle.push_back(entry);
    oldest_checkpoint_stamp_ = std::min(oldest_checkpoint_stamp_, entry.idle_since);
    return;
  }
  Precedence precedence = ranking_->precedence(entry.ranked.standing, entry.idle_since);
  // Its request still runs, so what it is worth is not yet known.
  if (!entry.ranked.standing.credited && entry.position > 0)
    precedence.worth = kLastPrecedence.worth;
  checkpoints_->ranked.insert(entry.ranked, precedence);
}

void Cache::leave_idle(Entry& entry) {
  idle_ -= entry.blocks;
  if (ranking_) {
    checkpoints_->ranked.erase(entry.ranked);
    return;
  }
  auto& idle = checkpoints_->idle;
  idle.erase(idle.iterator_to(entry));
  oldest_checkpoint_stamp_ = idle.empty() ? kLatest : idle.front().idle_since;
}

}  // namespace servecast::kv
