#include "routing/policies/policies.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace servecast::routing {

std::unique_ptr<Policy> make_policy(const Context& context) {
#define SERVECAST_MAKER(value, name, make, ...) make,
  constexpr std::array kMakers = {SERVECAST_ROUTER_POLICIES(SERVECAST_MAKER)};
#undef SERVECAST_MAKER
  return kMakers.at(static_cast<std::size_t>(context.settings.keys.policy))(context);
}

std::size_t Picker::by_softmax(std::span<double> logits) {
  const double highest = std::ranges::max(logits);
  double sum = 0;
  for (double& logit : logits) sum += logit = std::exp(logit - highest);
  for (double& logit : logits) logit /= sum;
  double left = random_.uniform();
  for (std::size_t i = 0; i + 1 < logits.size(); ++i) {
    left -= logits[i];
    if (left < 0) return i;
  }
  return logits.size() - 1;
}

}  // namespace servecast::routing
