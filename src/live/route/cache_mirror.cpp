#include "live/route/cache_mirror.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <vector>

#include "live/route/prompt.h"

namespace servecast::live::route {
namespace {

std::uint8_t bit_of(kv::Tier tier) { return 1U << static_cast<unsigned>(tier); }

}  // namespace

struct CacheMirror::Blocks : boost::unordered_flat_map<std::uint64_t, Block> {};

CacheMirror::CacheMirror(routing::CacheIndex& index, workload::PrefixTree& tree,
                         routing::TargetId target, Tokens block_size)
    : index_(index),
      tree_(tree),
      target_(target),
      block_size_(block_size),
      blocks_(std::make_unique<Blocks>()) {}

CacheMirror::~CacheMirror() { clear(); }

CacheMirror::Result CacheMirror::apply(const events::Event& event) {
  using Kind = events::Event::Kind;
  if (event.kind == Kind::kCleared || blocks_->size() > kMaxBlocks) clear();
  if (event.kind == Kind::kStored) return store(event);
  // The groups of a hybrid model give one block the same hash.
  if (event.kind == Kind::kRemoved && event.group == group_)
    for (const std::uint64_t hash : event.hashes) remove(hash, event.tier);
  return event.kind == Kind::kUnknown ? Result::kOfNoUse : Result::kApplied;
}

CacheMirror::Result CacheMirror::store(const events::Event& event) {
  if (!event.is_full_attention || event.is_salted) return Result::kOfNoUse;
  const std::uint64_t session = hash_name(event.session);
  if (event.tokens.empty()) {
    for (const std::uint64_t hash : event.hashes)
      if (const auto known = blocks_->find(hash); known != blocks_->end())
        add_tier(known->second, event.tier, session);
    return Result::kApplied;
  }
  if (event.block_size != block_size_ || event.tokens.size() != event.hashes.size() * block_size_)
    return Result::kOtherBlockSize;
  group_ = event.group;
  workload::Path path;
  if (event.parent) {
    const auto parent = blocks_->find(*event.parent);
    if (parent == blocks_->end()) return Result::kUnknownParent;
    path = {parent->second.edge, (parent->second.number + 1) * block_size_};
  }
  if (path.length + std::ssize(event.tokens) > kMaxRequestTokens) return Result::kOfNoUse;

  std::vector<std::uint64_t> runs(event.hashes.size());
  for (std::size_t i = 0; i < runs.size(); ++i)
    runs[i] = hash_tokens(std::span(event.tokens).subspan(i * block_size_, block_size_));
  tree_.retain(path.edge);
  const std::int32_t first = path.length / block_size_;
  path = tree_.extend(path, {runs, block_size_, static_cast<Tokens>(event.tokens.size())});
  for (std::int32_t i = 0; i < std::ssize(runs); ++i) {
    const Block block{tree_.edge_at(path, (first + i + 1) * block_size_ - 1), first + i};
    const auto [place, is_new] = blocks_->try_emplace(event.hashes[i], block);
    if (is_new) tree_.retain(block.edge);
    add_tier(place->second, event.tier, session);
  }
  tree_.release(path.edge);
  return Result::kApplied;
}

void CacheMirror::add_tier(Block& block, kv::Tier tier, std::uint64_t session) {
  if ((block.tiers & bit_of(tier)) != 0) return;
  block.tiers |= bit_of(tier);
  tell(block, tier, true, session);
}

void CacheMirror::remove(std::uint64_t hash, kv::Tier tier) {
  const auto found = blocks_->find(hash);
  if (found == blocks_->end() || (found->second.tiers & bit_of(tier)) == 0) return;
  Block& block = found->second;
  tell(block, tier, false);
  block.tiers ^= bit_of(tier);
  if (block.tiers != 0) return;
  tree_.release(block.edge);
  blocks_->erase(found);
}

void CacheMirror::tell(const Block& block, kv::Tier tier, bool stored, std::uint64_t session) {
  index_.apply({{block.edge, block.number, block.number + 1}, target_, tier, stored, session});
}

void CacheMirror::clear() {
  index_.clear(target_);
  for (const auto& [hash, block] : *blocks_) tree_.release(block.edge);
  *blocks_ = {};
}

void CacheMirror::restore() {
  index_.clear(target_);
  // In order, so that the index's ranges grow at their ends.
  std::vector<Block> in_order;
  in_order.reserve(blocks_->size());
  for (const auto& [hash, block] : *blocks_) in_order.push_back(block);
  std::ranges::sort(in_order, {}, &Block::number);
  for (const Block& block : in_order)
    for (const kv::Tier tier : {kv::Tier::kGpu, kv::Tier::kHost, kv::Tier::kStorage})
      if ((block.tiers & bit_of(tier)) != 0) tell(block, tier, true);
}

}  // namespace servecast::live::route
