#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "routing/policy.h"

namespace servecast::routing {

std::unique_ptr<Policy> make_round_robin(const Context& context);
std::unique_ptr<Policy> make_random(const Context& context);
std::unique_ptr<Policy> make_power_of_two(const Context& context);
std::unique_ptr<Policy> make_least_loaded(const Context& context);
std::unique_ptr<Policy> make_cache_aware(const Context& context);
std::unique_ptr<Policy> make_kv_router(const Context& context);
std::unique_ptr<Policy> make_thompson_nat(const Context& context);
std::unique_ptr<Policy> make_thompson(const Context& context);

/// The draws that policies share.
class Picker {
 public:
  explicit Picker(RandomStream random) : random_(random) {}

  RandomStream& random() { return random_; }
  TargetId any(std::span<const TargetId> targets) { return targets[random_.below(targets.size())]; }

  /// The target with the least `cost(target)`; of several, any.
  template <typename Cost>
  TargetId cheapest(std::span<const TargetId> targets, const Cost& cost) {
    double least = std::numeric_limits<double>::infinity();
    ties_.resize(targets.size());
    std::size_t count = 0;
    for (const TargetId target : targets) {
      const double own = cost(target);
      if (own > least) continue;
      if (own < least) count = 0;
      least = own;
      ties_[count++] = target;
    }
    return any({ties_.data(), count});
  }

  /// Replaces `logits` with their softmax, and draws a position by that.
  std::size_t by_softmax(std::span<double> logits);

 private:
  RandomStream random_;
  std::vector<TargetId> ties_;
};

}  // namespace servecast::routing
