#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>

#include "base/distribution.h"
#include "base/time.h"

namespace servecast::report {

/// A gap between tokens, in the units of `FineDuration`. Those are whole numbers, so a gap has the
/// same value whether it is measured alone or as a term of a series.
using Gap = double;

inline Gap to_gap(FineDuration duration) {
  const auto ticks = static_cast<std::int64_t>(duration.count());
  return ticks == duration.count() ? static_cast<Gap>(ticks) : static_cast<Gap>(duration.count());
}

/// How many gaps there are of each length, to 0.1%. The order in which they come does not matter.
class GapHistogram {
 public:
  using Indices = std::array<std::int64_t, kPercentiles.size()>;

  /// Gaps whose doubles agree in their exponent and this many mantissa bits share a bucket.
  static constexpr int kBucketBits = 10;

  /// Counts `count` positive gaps from `smallest` to `largest`, which share a bucket.
  void add(Gap smallest, Gap largest, std::int64_t count);
  void add(const GapHistogram& other);

  Gap min() const { return min_; }
  Gap max() const { return max_; }
  /// About the `index`-th smallest, for each index.
  std::array<Gap, kPercentiles.size()> find(const Indices& ascending) const;

 private:
  struct Bucket {
    std::int64_t count = 0;
    Gap smallest = std::numeric_limits<Gap>::infinity();
  };
  using Octave = std::array<Bucket, 1U << kBucketBits>;

  Gap min_ = std::numeric_limits<Gap>::infinity();
  Gap max_ = 0;
  std::array<std::unique_ptr<Octave>, 128> octaves_;  // from one tick up
};

/// The distribution of the gaps between tokens, and of their inverses, in memory that does not grow
/// with their number. Percentiles are within 0.1%; the other statistics are exact.
///
/// Sums round by their order. So each rank has its own, and they are added up in order of rank.
class GapStatistics {
 public:
  /// It counts its gaps in `histogram`, which others may share.
  explicit GapStatistics(GapHistogram& histogram) : histogram_(&histogram) {}

  void add(Gap gap, std::int64_t weight);
  /// Adds `first`, `first + step`, ... (`count` gaps), each `weight` times.
  void add_series(Gap first, Gap step, std::int64_t count, std::int64_t weight);
  void add_zeros(std::int64_t count) { zeros_ += count; }
  /// The gaps of `other` are in this one's histogram already.
  void add(const GapStatistics& other);

  // These two need a histogram that has just its gaps.
  Distribution gaps_ms() const;
  /// Of the positive gaps.
  Distribution tokens_per_second() const;

 private:
  /// Sums about the first sample, which keeps the variance of near-equal samples accurate.
  struct Moments {
    double origin = 0;
    double sum = 0;
    double squares = 0;

    void add(double mean, double variance, double count);
    void add(const Moments& other, double count);
    void fill(Distribution& distribution, double scale) const;
  };

  void count_in_bucket(Gap smallest, Gap largest, std::int64_t count);

  GapHistogram* histogram_;
  std::int64_t zeros_ = 0;
  std::int64_t positives_ = 0;
  Moments gaps_;
  Moments inverses_;
};

}  // namespace servecast::report
