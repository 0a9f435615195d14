#include "kv/radix_cache.h"

#include <algorithm>
#include <boost/intrusive/set.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/slab.h"
#include "kv/eviction/ranking.h"

namespace servecast::kv {
namespace {

using workload::EdgeId;
using workload::Path;
using workload::PrefixTree;

using LeafHook = boost::intrusive::set_base_hook<>;

/// The pages [begin, end) of a path through `edge`, which the node keeps referenced.
template <typename Place>
struct BasicNode : Place {
  BasicNode* parent = nullptr;
  EdgeId edge = PrefixTree::kRoot;
  EdgeId first_edge = PrefixTree::kRoot;  // holds its first page's last token
  std::int32_t begin = 0;
  std::int32_t end = 0;
  std::int32_t locks = 0;
  std::int32_t children = 0;
  std::uint64_t stamp = 0;

  std::int32_t size() const { return end - begin; }
  bool operator<(const BasicNode& other) const { return stamp < other.stamp; }
};

/// A page's number and the edge of its last token name it in the whole tree.
std::uint64_t page_key(EdgeId edge, std::int32_t page) {
  return std::uint64_t{edge} << 32U | static_cast<std::uint32_t>(page);
}

/// `lru` orders its leaves by stamp, and pays nothing for the other policies, which rank them.
template <bool kRanked>
class RadixTree final : public RadixCache {
  using Node = BasicNode<std::conditional_t<kRanked, Ranked, LeafHook>>;

  struct Lease {
    Path path;
    Node* last = nullptr;
    /// A request that is turned away locks its prefix, but never inserts.
    bool has_run = false;
  };

 public:
  RadixTree(PrefixTree& tree, const CacheSettings& settings)
      : RadixCache(tree, settings),
        page_size_(settings.block_size),
        trims_leaves_(settings.trims_leaves) {}
  ~RadixTree() override {
    for (const auto& entry : by_first_page_) tree_.release(entry.second->edge);
  }

  Match match(Path path, std::int32_t most) override {
    Match found;
    descend(root_, path, most, [&](const Node& node, std::int32_t end) {
      found.pages = end;
      if (node.locks == 0) found.unlocked += end - node.begin;
    });
    return found;
  }

  std::int32_t lock(LeaseId id, Path path, std::int32_t most) override {
    if (id >= leases_.size()) leases_.resize(id + 1);
    Lease& lease = leases_[id] = {path, &root_};
    lock_cached(lease, most);
    return lease.last->end;
  }

  void insert(LeaseId id, std::int32_t pages, bool renew) override {
    Lease& lease = leases_[id];
    lease.has_run = true;
    const std::int32_t had = lease.last->end;
    if (pages <= had && !renew) return;
    lock_cached(lease, pages);
    empty_ += lease.last->end - had;
    Node& last = *lease.last;
    if (last.end >= pages) return;
    const EdgeId edge = tree_.edge_at(lease.path, pages * page_size_ - 1);
    tree_.retain(edge);
    tell_stored(id, {edge, last.end, pages});
    if (may_grow(last)) {
      tree_.release(std::exchange(last.edge, edge));
      last.end = pages;
      return;
    }
    lease.last = &add_node(last, edge, pages);
    lease.last->locks = 1;
    lease.last->stamp = ++clock_;
    ++last.children;
  }

  std::int32_t unlock(LeaseId id) override {
    if constexpr (kRanked)
      if (leases_[id].has_run && tenant(id).uses) credit_pages(id);
    Node* last = leases_[id].last;
    for (Node* node = last; node != &root_; node = node->parent) {
      if (--node->locks > 0) continue;
      idle_ += node->size();
      if (node->children == 0) add_leaf(*node);
    }
    return last->end;
  }

 protected:
  void evict(std::int64_t count) override {
    while (count > 0 && idle_ > 0) {
      Node* next = choose_victim(count);
      if (!next) continue;
      Node& leaf = *next;
      const std::int64_t pages = trims_leaves_ && count < leaf.size() ? count : leaf.size();
      count -= pages;
      empty_ += pages;
      idle_ -= pages;
      const std::int32_t end = std::exchange(leaf.end, leaf.end - static_cast<std::int32_t>(pages));
      tell_evicted({leaf.edge, leaf.end, end});
      if (leaf.size() == 0) remove_leaf(leaf);
    }
  }

 private:
  /// Visits each node below `from` that `path` enters within `most` pages, with the page at which
  /// the two part.
  template <typename Visit>
  void descend(const Node& from, Path path, std::int32_t most, const Visit& visit) {
    if (from.end >= most) return;
    trail_.resize(tree_.depth(path.edge) + 1);
    for (EdgeId& edge : trail_ | std::views::reverse)
      edge = std::exchange(path.edge, tree_.parent(path.edge));
    auto on_trail = trail_.begin();
    for (std::int32_t page = from.end; page < most;) {
      const Tokens last_token = (page + 1) * page_size_ - 1;
      while (on_trail + 1 != trail_.end() && tree_.start(on_trail[1]) <= last_token) ++on_trail;
      const auto child = by_first_page_.find(page_key(*on_trail, page));
      if (child == by_first_page_.end()) return;
      Node& node = *child->second;
      const std::int32_t node_end = node.end;
      page = std::min({most, node_end, tokens_on_trail(node.edge) / page_size_});
      visit(node, page);
      if (page < node_end) return;
    }
  }

  /// Where a path through `edge` and the path in `trail_` part, if they do.
  Tokens tokens_on_trail(EdgeId edge) const {
    Tokens shared = std::numeric_limits<Tokens>::max();
    auto depth = static_cast<std::size_t>(tree_.depth(edge));
    for (; depth >= trail_.size() || trail_[depth] != edge; --depth)
      shared = tree_.start(std::exchange(edge, tree_.parent(edge)));
    return depth + 1 < trail_.size() ? std::min(shared, tree_.start(trail_[depth + 1])) : shared;
  }

  /// Extends the lease over the cached pages of its path, and stamps all of it.
  void lock_cached(Lease& lease, std::int32_t most) {
    ++clock_;
    for (Node* node = lease.last; node != &root_; node = node->parent) node->stamp = clock_;
    descend(*lease.last, lease.path, most, [&](Node& node, std::int32_t end) {
      if (node.locks == 0 && node.children == 0) erase_leaf(node);
      node.stamp = clock_;
      lease.last = end < node.end ? &split(node, end) : &node;
      if (lease.last->locks++ == 0) idle_ -= lease.last->size();
      if (node.locks == 0 && node.children == 0) add_leaf(node);
    });
  }

  /// Replaces any node that begins on the same page.
  Node& add_node(Node& parent, EdgeId edge, std::int32_t end) {
    Node& node = nodes_.take();
    node.edge = edge;
    node.end = end;
    node.children = 0;
    if constexpr (kRanked) node.standing = {};
    attach(node, parent);
    return node;
  }

  void attach(Node& node, Node& parent) {
    node.parent = &parent;
    node.begin = parent.end;
    node.first_edge = tree_.edge_at({node.edge}, (node.begin + 1) * page_size_ - 1);
    by_first_page_[page_key(node.first_edge, node.begin)] = &node;
  }

  /// Cuts `back` at `page` and returns the front, so that leases that end at `back` stay right.
  Node& split(Node& back, std::int32_t page) {
    const EdgeId edge = tree_.edge_at({back.edge}, page * page_size_ - 1);
    tree_.retain(edge);
    Node& front = add_node(*back.parent, edge, page);
    front.locks = back.locks;
    front.stamp = back.stamp;
    front.children = 1;
    if constexpr (kRanked) front.standing = back.standing;
    attach(back, front);
    return front;
  }

  void remove_leaf(Node& leaf) {
    erase_leaf(leaf);
    by_first_page_.erase(page_key(leaf.first_edge, leaf.begin));
    tree_.release(leaf.edge);
    Node& parent = *leaf.parent;
    if (--parent.children == 0 && parent.locks == 0 && &parent != &root_) add_leaf(parent);
    nodes_.give_back(leaf);
  }

  /// New pages cannot share the standing of used ones.
  bool may_grow(const Node& node) const {
    if constexpr (kRanked)
      if (node.standing.credited) return false;
    return &node != &root_ && node.children == 0 && node.locks == 1;
  }

  void credit_pages(LeaseId id) {
    const Lease& lease = leases_[id];
    const Appraisal& appraisal = appraise(id, lease.path, lease.last->end);
    leaves_.demote(appraisal.lapsed, *ranking_);
    Node* node = lease.last;
    for (std::size_t i = appraisal.credits.size(); i-- > 0;) {
      const std::int32_t begin = i == 0 ? 0 : appraisal.credits[i - 1].end;
      for (; node->end > begin; node = node->parent) {
        if (node->begin < begin) split(*node, begin);
        ranking_->credit(node->standing, appraisal.credits[i]);
      }
    }
  }

  /// The leaf to go next, unless it evicts a checkpoint instead and takes that off `count`.
  Node* choose_victim(std::int64_t& count) {
    Node* first = nullptr;
    std::int64_t pages = 0;
    if constexpr (kRanked) {
      first = leaves_.first(*ranking_);
      pages = evict_checkpoint_before(first ? first->precedence : kLastPrecedence);
    } else {
      if (!leaves_.empty()) first = &*leaves_.begin();
      pages = evict_checkpoint_before(first ? first->stamp : kLatest);
    }
    count -= pages;
    return pages == 0 ? first : nullptr;
  }

  void add_leaf(Node& leaf) {
    if constexpr (kRanked) {
      leaves_.insert(leaf, ranking_->precedence(leaf.standing, leaf.stamp));
    } else {
      leaves_.insert(leaf);
    }
  }

  void erase_leaf(Node& leaf) {
    if constexpr (kRanked) {
      leaves_.erase(leaf);
    } else {
      leaves_.erase(leaves_.iterator_to(leaf));
    }
  }

  Tokens page_size_;
  bool trims_leaves_;
  Node root_;
  Slab<Node> nodes_;
  boost::unordered_flat_map<std::uint64_t, Node*> by_first_page_;
  // The unlocked ones, in the order of eviction.
  std::conditional_t<kRanked, IdleOrder<Node>, boost::intrusive::multiset<Node>> leaves_;
  std::vector<Lease> leases_;
  std::vector<EdgeId> trail_;  // by depth, the edges of the path being matched
};

}  // namespace

std::unique_ptr<RadixCache> make_radix_tree(PrefixTree& tree, const CacheSettings& settings) {
  if (settings.eviction.policy == EvictionPolicy::kLru)
    return std::make_unique<RadixTree<false>>(tree, settings);
  return std::make_unique<RadixTree<true>>(tree, settings);
}

}  // namespace servecast::kv
