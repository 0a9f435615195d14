// Dynamo's KV router: the target with the least blocks to prefill and to hold.

#include <algorithm>
#include <vector>

#include "routing/policies/policies.h"

namespace servecast::routing {
namespace {

class KvRouter final : public Policy {
 public:
  explicit KvRouter(const Context& context)
      : keys_(context.settings.keys), fleet_(context.fleet), picker_(context.random) {}

  Needs needs() const override { return {.blocks = true, .booking_ttl = std::chrono::minutes(5)}; }

  Choice choose(const Call& call, const View& view) override {
    const std::int64_t least = keys_.overlap_score_credit_decay > 0 ? least_backlog(view) : 0;
    const auto cost = [&](TargetId target) {
      return prefill_cost(call, view, target, least) + decode_cost(view, target) +
             keys_.decode_active_request_weight * view.loads[target].requests;
    };
    if (keys_.temperature == 0) return {picker_.cheapest(view.eligible, cost)};

    logits_.clear();
    for (const TargetId target : view.eligible) logits_.push_back(cost(target));
    const auto [lowest, highest] = std::ranges::minmax(logits_);
    for (double& logit : logits_)
      logit = highest > lowest ? (lowest - logit) / (highest - lowest) / keys_.temperature : 0;
    return {view.eligible[picker_.by_softmax(logits_)]};
  }

 private:
  static std::int64_t least_backlog(const View& view) {
    std::int64_t least = view.loads[view.eligible.front()].prefill_tokens;
    for (const TargetId target : view.eligible)
      least = std::min(least, view.loads[target].prefill_tokens);
    return least;
  }

  double prefill_cost(const Call& call, const View& view, TargetId target,
                      std::int64_t least) const {
    if (fleet_.stage == Stage::kDecode) return 0;
    const double block = fleet_.block_size;
    const std::int64_t backlog = view.loads[target].prefill_tokens;
    double device_weight = keys_.overlap_score_credit;
    if (keys_.overlap_score_credit_decay > 0) {
      const double excess = (backlog - least) / block / std::max(1, view.prompt_blocks);
      device_weight /= 1 + keys_.overlap_score_credit_decay * excess;
    }
    const Overlap overlap = view.overlap(target);
    const double credit = device_weight * overlap.device + view.host_weight * overlap.host +
                          view.disk_weight * overlap.disk;
    return keys_.prefill_load_scale *
           std::max(0.0, (backlog + call.prompt.length) / block - credit);
  }

  double decode_cost(const View& view, TargetId target) const {
    if (fleet_.stage == Stage::kPrefill) return 0;
    return view.loads[target].blocks + (view.prompt_blocks - view.in_use[target]);
  }

  const config::Router& keys_;
  const Fleet& fleet_;
  Picker picker_;
  std::vector<double> logits_;
};

}  // namespace

std::unique_ptr<Policy> make_kv_router(const Context& context) {
  return std::make_unique<KvRouter>(context);
}

}  // namespace servecast::routing
