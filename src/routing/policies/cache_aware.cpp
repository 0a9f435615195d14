// The rule of SGLang's gateway and of vllm-router: follow the cache while load is balanced.

#include <algorithm>
#include <limits>

#include "routing/policies/policies.h"

namespace servecast::routing {
namespace {

class CacheAware final : public Policy {
 public:
  explicit CacheAware(const Context& context)
      : keys_(context.settings.keys),
        block_size_(context.fleet.block_size),
        picker_(context.random) {}

  Choice choose(const Call& call, const View& view) override {
    std::int32_t fewest = std::numeric_limits<std::int32_t>::max();
    std::int32_t most = 0;
    double best = 0;
    for (const TargetId target : view.eligible) {
      fewest = std::min(fewest, view.loads[target].requests);
      most = std::max(most, view.loads[target].requests);
      best = std::max(best, view.weighted_blocks(target));
    }
    const bool is_lopsided =
        most - fewest > keys_.balance_abs_threshold && most > keys_.balance_rel_threshold * fewest;
    const bool follows =
        !is_lopsided && best * block_size_ > keys_.cache_threshold * call.prompt.length;
    return {picker_.cheapest(view.eligible, [&](TargetId target) {
      const bool is_out = follows && view.weighted_blocks(target) < best;
      return is_out ? most + 1 : view.loads[target].requests;
    })};
  }

 private:
  const config::Router& keys_;
  Tokens block_size_;
  Picker picker_;
};

}  // namespace

std::unique_ptr<Policy> make_cache_aware(const Context& context) {
  return std::make_unique<CacheAware>(context);
}

}  // namespace servecast::routing
