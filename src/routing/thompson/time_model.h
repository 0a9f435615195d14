#pragma once

#include <array>
#include <numeric>

#include "base/random.h"

/// What `thompson` learns: a time is a sum of terms, whose weights all targets share, times the
/// pace of one target.
namespace servecast::routing::thompson {

using Terms = std::array<double, 5>;

/// Least squares with weights that cannot be negative. It forgets.
class Regression {
 public:
  /// Until the data say more, the weights keep the proportions of `guess`. Its scale does not
  /// outlast one outcome. A term whose guess is 0 is unused.
  explicit Regression(const Terms& guess) : guess_(guess), weights_(guess) {}

  const Terms& weights() const { return weights_; }
  double predict(const Terms& terms) const {
    return std::inner_product(terms.begin(), terms.end(), weights_.begin(), 0.0);
  }
  /// Its error counts as a share of `size`.
  void learn(const Terms& terms, double outcome, double size);

 private:
  Terms guess_;
  Terms weights_;
  std::array<Terms, std::tuple_size_v<Terms>> products_{};
  Terms moments_{};
};

/// How many times as long as its peers a target takes. Most targets are exactly like their peers,
/// so the belief is a chance that this one is odd, and a log-normal pace if it is.
class Pace {
 public:
  /// The expected logarithm.
  double mean() const { return odd_ * mean_; }
  /// `surprise` is the logarithm of a time over that of a typical target, with this variance.
  void learn(double surprise, double noise);
  /// The target may have changed.
  void age();
  /// The logarithm of a pace from the posterior. Draws with one `luck`, in [0, 1), tend to agree on
  /// whether the target is odd.
  double draw(double luck, RandomStream& random) const;

 private:
  static constexpr double kSpread = 0.5;  // the variance of odd targets: about twice or half

  double odd_ = 0.02;
  double mean_ = 0;
  double variance_ = kSpread;
};

/// One kind of work, such as prefill, on all targets.
class TimeModel {
 public:
  explicit TimeModel(const Terms& guess_ms) : typical_(guess_ms) {}

  const Regression& typical() const { return typical_; }
  /// The target of `pace` took `ms` over `terms`.
  void learn(const Terms& terms, double ms, Pace& pace);

 private:
  Regression typical_;
  double outcomes_ = 0;
  double noise_ = 0.25;
  double mean_pace_ = 0;  // of the targets that the outcomes came from
};

/// The mean of all values so far, and later of about the last `kRecent`.
class RecentMean {
 public:
  static constexpr double kRecent = 256;

  /// `guess` counts as one value.
  explicit RecentMean(double guess) : mean_(guess) {}

  double operator*() const { return mean_; }
  void add(double value) {
    if (count_ < kRecent) ++count_;
    mean_ += (value - mean_) / count_;
  }

 private:
  double mean_;
  double count_ = 1;
};

}  // namespace servecast::routing::thompson
