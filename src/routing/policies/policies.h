#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "routing/policy.h"

namespace servecast::routing {

#define SERVECAST_DECLARE(value, name, make, ...) \
  std::unique_ptr<Policy> make(const Context& context);
SERVECAST_ROUTER_POLICIES(SERVECAST_DECLARE)
#undef SERVECAST_DECLARE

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
