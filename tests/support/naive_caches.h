#pragma once

// The plain twins of the caches: one record per block, and linear searches.

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "kv/block_pool.h"
#include "kv/radix_cache.h"
#include "support/naive_policies.h"

namespace servecast::testing {

class NaiveBlockPool final : public NaiveCache<kv::BlockPool> {
 public:
  NaiveBlockPool(workload::PrefixTree& tree, const kv::CacheSettings& settings)
      : NaiveCache(tree, settings), block_size_(settings.block_size) {}

  static std::unique_ptr<BlockPool> make(workload::PrefixTree& tree,
                                         const kv::CacheSettings& settings) {
    return std::make_unique<NaiveBlockPool>(tree, settings);
  }

  Match match(workload::Path path, std::int32_t most) override {
    Match found;
    for (; found.blocks < most; ++found.blocks) {
      const auto block = find(path, found.blocks);
      if (block == keyed_.end()) break;
      if (block->holders > 0) ++found.held;
    }
    return found;
  }

  void open(kv::LeaseId id, workload::Path path, std::int32_t blocks) override {
    leases_[id].path = path;
    for (std::int32_t i = 0; i < blocks; ++i) {
      const auto block = find(path, i);
      if (block->holders++ == 0) --idle_;
      leases_[id].blocks.push_back(block);
    }
  }

  void share(kv::LeaseId id, kv::LeaseId owner, std::span<const kv::BlockRange> parts) override {
    const auto& blocks = leases_[owner].blocks;
    for (const kv::BlockRange& part : parts)
      for (std::int32_t i = part.begin; i < part.end && i < std::ssize(blocks); ++i)
        ++leases_[id].blocks.emplace_back(blocks[i])->holders;
  }

  void publish(kv::LeaseId id, std::int32_t blocks) override {
    Lease& lease = leases_[id];
    for (auto i = static_cast<std::int32_t>(lease.blocks.size()); i < blocks; ++i) {
      lease.blocks.push_back(keyed_.insert(keyed_.end(), {{tree_, lease.path, i, block_size_}}));
      tell_stored(id, keyed_.back().key.range());
    }
  }

  std::int32_t close(kv::LeaseId id) override {
    auto& blocks = leases_[id].blocks;
    const auto count = static_cast<std::int32_t>(blocks.size());
    credit(id, leases_[id].path, blocks, [](auto /*block*/) {});
    for (; !blocks.empty(); blocks.pop_back()) {
      if (--blocks.back()->holders > 0) continue;
      blocks.back()->idle_since = ++clock_;
      ++idle_;
    }
    return count;
  }

  std::vector<kv::BlockRange> contents() const {
    std::vector<kv::BlockRange> blocks;
    for (const Block& block : keyed_) blocks.push_back(block.key.range());
    return blocks;
  }

 protected:
  void evict(std::int64_t count) override {
    while (count > 0 && idle_ > 0) {
      const auto order = [&](const Block& block) {
        return block.holders > 0 ? kv::kLastPrecedence
                                 : precedence(block.standing, block.idle_since);
      };
      const auto victim = std::ranges::min_element(keyed_, {}, order);
      const std::int64_t blocks =
          evict_checkpoint_ahead_of(victim == keyed_.end() ? kv::kLastPrecedence : order(*victim));
      count -= blocks;
      if (blocks > 0) continue;
      tell_evicted(victim->key.range());
      keyed_.erase(victim);
      --count;
      --idle_;
      ++empty_;
    }
  }

 private:
  struct Block {
    BlockKey key;
    int holders = 1;
    std::uint64_t idle_since = 0;
    kv::Standing standing{};
  };
  struct Lease {
    workload::Path path;
    std::vector<std::list<Block>::iterator> blocks;
  };

  std::list<Block>::iterator find(workload::Path path, std::int32_t block) {
    return std::ranges::find(keyed_, BlockKey(tree_, path, block, block_size_), &Block::key);
  }

  Tokens block_size_;
  std::list<Block> keyed_;  // oldest first
  std::map<kv::LeaseId, Lease> leases_;
};

/// A trie of single pages. A page that starts a node says so, and has the stamp of all of it.
class NaiveRadixCache final : public NaiveCache<kv::RadixCache> {
 public:
  NaiveRadixCache(workload::PrefixTree& tree, const kv::CacheSettings& settings)
      : NaiveCache(tree, settings),
        page_size_(settings.block_size),
        trims_(settings.trims_leaves) {}

  static std::unique_ptr<RadixCache> make(workload::PrefixTree& tree,
                                          const kv::CacheSettings& settings) {
    return std::make_unique<NaiveRadixCache>(tree, settings);
  }

  Match match(workload::Path path, std::int32_t most) override {
    Match found;
    for (const Page* page : cached(path, most)) {
      ++found.pages;
      if (page->locks == 0) ++found.unlocked;
    }
    return found;
  }

  std::int32_t lock(kv::LeaseId id, workload::Path path, std::int32_t most) override {
    leases_[id] = {path, {}};
    relock(leases_[id], most);
    return static_cast<std::int32_t>(leases_[id].pages.size());
  }

  void insert(kv::LeaseId id, std::int32_t count, bool renew) override {
    Lease& lease = leases_[id];
    lease.has_run = true;
    const auto had = static_cast<std::int32_t>(lease.pages.size());
    if (count <= had && !renew) return;
    relock(lease, std::max(count, had));
    empty_ += std::ssize(lease.pages) - had;
    for (auto i = static_cast<std::int32_t>(lease.pages.size()); i < count; ++i) {
      Page* parent = i == 0 ? nullptr : lease.pages.back();
      const bool extends = parent != nullptr && parent->children.empty() && parent->locks == 1 &&
                           !parent->standing.credited;
      pages_.push_back({{tree_, lease.path, i, page_size_}, parent, !extends, ++clock_});
      (parent ? parent->children : roots_).push_back(&pages_.back());
      lease.pages.push_back(&pages_.back());
      tell_stored(id, pages_.back().key.range());
    }
  }

  std::int32_t unlock(kv::LeaseId id) override {
    if (leases_[id].has_run)
      credit(id, leases_[id].path, leases_[id].pages, [](Page* page) {
        page->stamp = head(page)->stamp;
        page->starts_node = true;
      });
    for (Page* page : leases_[id].pages)
      if (--page->locks == 0) ++idle_;
    return static_cast<std::int32_t>(leases_[id].pages.size());
  }

  std::vector<kv::BlockRange> contents() const {
    std::vector<kv::BlockRange> pages;
    for (const Page& page : pages_) pages.push_back(page.key.range());
    return pages;
  }

 protected:
  void evict(std::int64_t count) override {
    while (count > 0 && idle_ > 0) {
      const auto order = [&](Page& page) {
        return page.locks > 0 || !page.children.empty()
                   ? kv::kLastPrecedence
                   : precedence(page.standing, head(&page)->stamp);
      };
      const auto victim = std::ranges::min_element(pages_, {}, order);
      const std::int64_t pages =
          evict_checkpoint_ahead_of(victim == pages_.end() ? kv::kLastPrecedence : order(*victim));
      count -= pages;
      if (pages > 0) continue;
      Page* page = &*victim;
      for (bool more = true; more; --count, --idle_, ++empty_) {
        more = !trims_ && !page->starts_node;
        const Page* removed = std::exchange(page, page->parent);
        tell_evicted(removed->key.range());
        std::erase(page ? page->children : roots_, removed);
        pages_.remove_if([&](const Page& other) { return &other == removed; });
      }
    }
  }

 private:
  struct Page {
    BlockKey key;
    Page* parent;
    bool starts_node;
    std::uint64_t stamp;
    int locks = 1;
    std::vector<Page*> children;
    kv::Standing standing{};
  };
  struct Lease {
    workload::Path path;
    std::vector<Page*> pages;
    bool has_run = false;
  };

  static Page* head(Page* page) { return page->starts_node ? page : head(page->parent); }

  std::vector<Page*> cached(workload::Path path, std::int32_t most) {
    std::vector<Page*> found;
    for (std::int32_t i = 0; i < most; ++i) {
      const auto& children = i == 0 ? roots_ : found.back()->children;
      const auto next =
          std::ranges::find(children, BlockKey(tree_, path, i, page_size_), &Page::key);
      if (next == children.end()) break;
      found.push_back(*next);
    }
    return found;
  }

  void relock(Lease& lease, std::int32_t most) {
    const std::size_t had = lease.pages.size();
    lease.pages = cached(lease.path, most);
    ++clock_;
    for (std::size_t i = 0; i < lease.pages.size(); ++i) {
      lease.pages[i]->stamp = clock_;
      if (i >= had && lease.pages[i]->locks++ == 0) --idle_;
    }
    if (lease.pages.empty()) return;
    for (Page* rest : lease.pages.back()->children)
      if (!std::exchange(rest->starts_node, true)) rest->stamp = clock_;
  }

  Tokens page_size_;
  bool trims_;
  std::list<Page> pages_;
  std::vector<Page*> roots_;
  std::map<kv::LeaseId, Lease> leases_;
};

}  // namespace servecast::testing
