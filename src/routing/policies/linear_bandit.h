#pragma once

#include <array>
#include <cstddef>

#include "base/random.h"

namespace servecast::routing {

/// One arm of linear Thompson sampling: a ridge regression of rewards on features, which forgets.
class LinearBandit {
 public:
  static constexpr std::size_t kFeatures = 9;
  using Features = std::array<double, kFeatures>;

  explicit LinearBandit(double lambda);

  /// `x` times weights drawn from the posterior, whose spread is scaled by `noise`.
  double sample(const Features& x, double noise, RandomStream& random) const;
  /// Keeps the share `keep` of what it had learned.
  void learn(const Features& x, double reward, double keep);

 private:
  using Matrix = std::array<Features, kFeatures>;  // only the lower triangle is used

  void factor();
  Features whiten(const Features& x) const;

  double lambda_;
  Matrix precision_{};
  Features moments_{};
  Matrix root_{};  // the Cholesky factor of `precision_`
  Features white_moments_{};
};

}  // namespace servecast::routing
