#include "routing/routed_prompts.h"

#include <algorithm>

namespace servecast::routing {

void RoutedPrompts::add(TargetId target, Parts prompt, std::int64_t capacity, Time now) {
  if (prompt.empty()) return;
  const Sent sent{target, {prompt.back().edge, 0, prompt.back().end}, now};
  const std::int32_t added = blocks_.add(target, prompt);
  if (ttl_) {
    expiring_.push_back(sent);
    return;
  }
  if (target >= caches_.size()) caches_.resize(target + 1);
  Cache& cache = caches_[target];
  cache.sent.push_back(sent);
  cache.blocks += added;
  trim(cache, capacity);
}

void RoutedPrompts::expire(Time now) {
  if (!ttl_) return;
  const auto ttl = *ttl_;
  for (; !expiring_.empty() && now - expiring_.front().at >= ttl; expiring_.pop_front())
    remove(expiring_.front().target, expiring_.front().blocks);
}

void RoutedPrompts::clear(TargetId target) {
  std::erase_if(expiring_, [&](const Sent& sent) { return sent.target == target; });
  if (target < caches_.size()) caches_[target] = {};
  blocks_.clear(target);
}

std::int32_t RoutedPrompts::remove(TargetId target, const kv::BlockRange& blocks) {
  kv::split_by_edge(tree_, block_size_, blocks, parts_);
  return blocks_.remove(target, parts_);
}

// The oldest prompt loses its last blocks, but for those that a later one has too. Prompts that
// repeat take no room, so their number is bounded as well.
void RoutedPrompts::trim(Cache& cache, std::int64_t capacity) {
  while (cache.blocks > capacity || std::ssize(cache.sent) > capacity) {
    Sent& oldest = cache.sent.front();
    kv::BlockRange lost = oldest.blocks;
    if (cache.blocks > capacity)
      lost.begin = std::max<std::int64_t>(0, lost.end - (cache.blocks - capacity));
    if (lost.begin > 0)
      oldest.blocks = {tree_.edge_at({lost.edge}, lost.begin * block_size_ - 1), 0, lost.begin};
    cache.blocks -= remove(oldest.target, lost);
    if (lost.begin == 0) cache.sent.pop_front();
  }
}

}  // namespace servecast::routing
