#include "live/serve/rank_numbers.h"

#include <algorithm>

namespace servecast::live::serve {

RankNumbers::RankNumbers(const cluster::Deployment& deployment) : deployment_(deployment) {
  for (const cluster::PoolSettings* pool : {&deployment.first(), &deployment.serving})
    for (int index = 0; index < pool->workers * pool->engine.attention_dp; ++index)
      of(pool->engine.role, index);
}

std::vector<int> RankNumbers::of_worker(engine::Role role, std::uint32_t worker) {
  const cluster::PoolSettings& pool = pool_of(role);
  std::vector<int> numbers(static_cast<std::size_t>(pool.engine.attention_dp) *
                           pool.independent_ranks);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = of(role, worker * numbers.size() + i);
  return numbers;
}

void RankNumbers::on_worker(const cluster::WorkerChange& change) {
  if (change.state != cluster::WorkerState::kGone) return;
  std::set<int>& unused = unused_[change.role];
  for (const int number : of_worker(change.role, change.worker)) unused.insert(number);
  std::erase_if(numbers_, [&](const auto& entry) { return unused.contains(entry.second); });
}

const cluster::PoolSettings& RankNumbers::pool_of(engine::Role role) const {
  return role == engine::Role::kPrefill ? deployment_.first() : deployment_.serving;
}

int RankNumbers::of(engine::Role role, std::uint32_t index) {
  const auto [entry, is_new] = numbers_.try_emplace({role, index}, pools_.size());
  if (!is_new) return entry->second;
  if (std::set<int>& unused = unused_[role]; unused.empty()) {
    pools_.push_back(&pool_of(role));
  } else {
    entry->second = unused.extract(unused.begin()).value();
  }
  return entry->second;
}

}  // namespace servecast::live::serve
