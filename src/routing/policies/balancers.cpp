// The policies that know nothing of caches.

#include <algorithm>

#include "routing/policies/policies.h"

namespace servecast::routing {
namespace {

class RoundRobin final : public Policy {
 public:
  explicit RoundRobin(std::uint32_t stride) : stride_(stride) {}

  Choice choose(const Call& /*call*/, const View& view) override {
    const std::size_t targets = view.loads.size();
    const bool all_are_eligible = view.eligible.size() == targets;
    // A request that has no choice takes nobody's turn.
    if (view.eligible.size() == 1 && view.open_targets > 1) return {view.eligible.front()};
    do {
      last_ = last_ == kNoTarget ? 0 : last_ + stride_;
      if (last_ >= targets) last_ = (last_ + 1) % stride_;
    } while (!all_are_eligible && !std::ranges::binary_search(view.eligible, last_));
    return {last_};
  }

 private:
  std::uint32_t stride_;
  TargetId last_ = kNoTarget;
};

class Random final : public Policy {
 public:
  explicit Random(RandomStream random) : picker_(random) {}

  Choice choose(const Call& /*call*/, const View& view) override {
    return {picker_.any(view.eligible)};
  }

 private:
  Picker picker_;
};

class PowerOfTwo final : public Policy {
 public:
  explicit PowerOfTwo(RandomStream random) : random_(random) {}

  Choice choose(const Call& /*call*/, const View& view) override {
    const std::size_t count = view.eligible.size();
    const std::size_t at = random_.below(count);
    const TargetId first = view.eligible[at];
    const TargetId second = view.eligible[(at + 1 + random_.below(count - 1)) % count];
    return {view.loads[second].requests < view.loads[first].requests ? second : first};
  }

 private:
  RandomStream random_;
};

class LeastLoaded final : public Policy {
 public:
  explicit LeastLoaded(RandomStream random) : picker_(random) {}

  Choice choose(const Call& /*call*/, const View& view) override {
    return {picker_.cheapest(view.eligible,
                             [&](TargetId target) { return view.loads[target].requests; })};
  }

 private:
  Picker picker_;
};

}  // namespace

std::unique_ptr<Policy> make_round_robin(const Context& context) {
  return std::make_unique<RoundRobin>(context.fleet.stride);
}

std::unique_ptr<Policy> make_random(const Context& context) {
  return std::make_unique<Random>(context.random);
}

std::unique_ptr<Policy> make_power_of_two(const Context& context) {
  return std::make_unique<PowerOfTwo>(context.random);
}

std::unique_ptr<Policy> make_least_loaded(const Context& context) {
  return std::make_unique<LeastLoaded>(context.random);
}

}  // namespace servecast::routing
