#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "routing/router.h"

namespace servecast::routing {

/// A router in front of targets that do nothing: a test says what they cache and when requests end.
class Bench {
 public:
  static constexpr Tokens kBlock = 10;
  static constexpr TargetInfo kTarget{.blocks = 100, .max_batched_tokens = 100};

  Bench(Settings settings, TargetId targets, Fleet fleet = {},
        decltype(&make_policy) make = make_policy) {
    fleet.block_size = kBlock;
    router = std::make_unique<Router>(std::make_shared<Settings>(std::move(settings)),
                                      std::move(fleet), tree, make);
    for (TargetId target = 0; target < targets; ++target) router->open(target, kTarget);
  }

  /// A prompt of so many blocks, which has them in common with all others of `text`.
  Call call(std::uint64_t text, int blocks) {
    const Tokens length = blocks * kBlock;
    return {
        .id = next_id_++, .arrival = now, .prompt = tree.extend({}, {{&text, 1}, length, length})};
  }
  Decision send(const Call& sent) const { return router->submit(sent, now); }
  Decision send(std::uint64_t text, int blocks) { return send(call(text, blocks)); }
  Decision send_to(TargetId target, std::uint64_t text, int blocks) {
    Call pinned = call(text, blocks);
    pinned.target = target;
    return send(pinned);
  }
  void end(workload::RequestId id, Tokens generated = 1) const {
    router->on_end(id, Fate::kCompleted, generated, now);
  }
  /// Where a request goes that ends at once.
  TargetId probe(const Call& sent) const {
    const Decision decision = send(sent);
    end(decision.id);
    return decision.target;
  }
  TargetId probe(std::uint64_t text, int blocks) { return probe(call(text, blocks)); }

  void cache(TargetId target, std::uint64_t text, int begin, int end,
             kv::Tier tier = kv::Tier::kGpu, bool stored = true) {
    router->index().apply({{call(text, end).prompt.edge, begin, end}, target, tier, stored});
  }
  std::vector<Decision> news() const {
    std::vector<Decision> decisions;
    while (router->has_news(now))
      if (const std::optional<Decision> decision = router->next(now))
        decisions.push_back(*decision);
    return decisions;
  }
  void wait(double seconds) { now += from_ms(seconds * 1000); }

  workload::PrefixTree tree;
  Time now{};
  std::unique_ptr<Router> router;

 private:
  workload::RequestId next_id_ = 0;
};

}  // namespace servecast::routing
