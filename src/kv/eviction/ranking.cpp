#include "kv/eviction/ranking.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace servecast::kv {
namespace {

std::unique_ptr<Policy> make_policy(const PolicyContext& context) {
#define SERVECAST_MAKER(value, name, make) make,
  constexpr std::array kMakers = {SERVECAST_EVICTION_POLICIES(SERVECAST_MAKER)};
#undef SERVECAST_MAKER
  return kMakers.at(static_cast<std::size_t>(context.settings.eviction.policy))(context);
}

}  // namespace

std::unique_ptr<Policy> make_lru(const PolicyContext& /*context*/) { return nullptr; }

Ranking::Ranking(workload::PrefixTree& tree, const CacheSettings& settings)
    : policy_(make_policy({tree, settings})), now_(settings.now) {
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
