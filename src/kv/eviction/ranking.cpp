#include "kv/eviction/ranking.h"

#include <algorithm>

#include "base/error.h"

namespace servecast::kv {
namespace {

std::unique_ptr<Policy> make_policy(workload::PrefixTree& tree, const CacheSettings& settings) {
  switch (settings.eviction.policy) {
    case EvictionPolicy::kLfu:
      return make_lfu();
    case EvictionPolicy::kMultiLru:
      return make_multi_lru(tree, settings);
    case EvictionPolicy::kPriority:
      return make_priority();
    case EvictionPolicy::kBelady:
      return make_belady(settings);
    case EvictionPolicy::kLru:
      break;
  }
  return nullptr;
}

}  // namespace

Ranking::Ranking(workload::PrefixTree& tree, const CacheSettings& settings)
    : policy_(make_policy(tree, settings)), now_(settings.now) {
  ensure(policy_ != nullptr && now_ != nullptr, "a ranking has a policy and a clock");
}

const Appraisal& Ranking::appraise(const Tenant& tenant, const BlockRange& blocks) {
  appraisal_.credits.clear();
  appraisal_.lapsed.clear();
  if (blocks.size() > 0) policy_->appraise(tenant, blocks, appraisal_);
  lapsed_.insert(appraisal_.lapsed.begin(), appraisal_.lapsed.end());
  return appraisal_;
}

void Ranking::credit(Standing& standing, const Credit& credit) {
  standing.worth = policy_->merge(standing.worth, credit.worth);
  standing.pinned_until = std::max(standing.pinned_until, now() + credit.pin);
  standing.credited = true;
  last_pin_end_ = std::max(last_pin_end_, standing.pinned_until);
}

Precedence Ranking::precedence(const Standing& standing, std::uint64_t stamp) const {
  return {standing.pinned_until > now(),
          lapsed_.contains(standing.worth) ? kWorthless : standing.worth, stamp};
}

}  // namespace servecast::kv
