#include "report/gap_statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace servecast::report {
namespace {

constexpr int kMantissaBits = 52;
constexpr int kBucketShift = kMantissaBits - GapHistogram::kBucketBits;
constexpr int kExponentBias = 1023;
constexpr double kTicksPerMs = 1e6 * (1 << kFineBits);
constexpr double kTicksPerSecond = 1e3 * kTicksPerMs;

}  // namespace

inline void GapHistogram::add(Gap smallest, Gap largest, std::int64_t count) {
  const std::uint64_t key = std::bit_cast<std::uint64_t>(smallest) >> kBucketShift;
  std::unique_ptr<Octave>& octave = octaves_[(key >> kBucketBits) - kExponentBias];
  if (!octave) [[unlikely]]
    octave = std::make_unique<Octave>();
  Bucket& bucket = (*octave)[key % octave->size()];
  bucket.smallest = std::min(bucket.smallest, smallest);
  bucket.count += count;
  min_ = std::min(min_, smallest);
  max_ = std::max(max_, largest);
}

void GapHistogram::add(const GapHistogram& other) {
  for (const std::unique_ptr<Octave>& octave : other.octaves_) {
    if (!octave) continue;
    for (const Bucket& bucket : *octave)
      if (bucket.count > 0) add(bucket.smallest, other.max_, bucket.count);
  }
}

std::array<Gap, kPercentiles.size()> GapHistogram::find(const Indices& ascending) const {
  std::array<Gap, kPercentiles.size()> found{};
  std::size_t next = 0;
  std::int64_t seen = 0;
  for (const std::unique_ptr<Octave>& octave : octaves_) {
    if (!octave) continue;
    for (const Bucket& bucket : *octave) {
      seen += bucket.count;
      while (ascending[next] < seen) {
        found[next] = bucket.smallest;
        if (++next == found.size()) return found;
      }
    }
  }
  return found;
}

void GapStatistics::add(Gap gap, std::int64_t weight) {
  if (gap == 0) {
    zeros_ += weight;
    return;
  }
  count_in_bucket(gap, gap, weight);
  gaps_.add(gap, 0, weight);
  inverses_.add(1 / gap, 0, weight);
}

void GapStatistics::add_series(Gap first, Gap step, std::int64_t count, std::int64_t weight) {
  if (step == 0 || count == 1) {
    add(first, count * weight);
    return;
  }
  while (count > 0) {
    const std::uint64_t key = std::bit_cast<std::uint64_t>(first) >> kBucketShift;
    const auto bucket_end = std::bit_cast<Gap>((key + 1) << kBucketShift);
    std::int64_t terms = count;
    if (first + step * (count - 1) >= bucket_end)
      terms = static_cast<std::int64_t>(std::ceil((bucket_end - first) / step));
    count_in_bucket(first, first + step * (terms - 1), terms * weight);

    // Within a bucket, two terms of the series for 1 / gap are exact to rounding.
    const double mean = first + step * 0.5 * (terms - 1);
    const double variance = step * step * (terms * terms - 1) * (1.0 / 12);
    const double inverse = 1 / mean;
    const double spread = variance * inverse * inverse;
    gaps_.add(mean, variance, terms * weight);
    inverses_.add(inverse * (1 + spread), spread * inverse * inverse, terms * weight);
    first += step * terms;
    count -= terms;
  }
}

void GapStatistics::add(const GapStatistics& other) {
  if (positives_ == 0) {
    gaps_.origin = other.gaps_.origin;
    inverses_.origin = other.inverses_.origin;
  }
  gaps_.add(other.gaps_, other.positives_);
  inverses_.add(other.inverses_, other.positives_);
  zeros_ += other.zeros_;
  positives_ += other.positives_;
}

inline void GapStatistics::count_in_bucket(Gap smallest, Gap largest, std::int64_t count) {
  if (positives_ == 0) [[unlikely]] {
    gaps_.origin = smallest;
    inverses_.origin = 1 / smallest;
  }
  positives_ += count;
  histogram_->add(smallest, largest, count);
}

Distribution GapStatistics::gaps_ms() const {
  Distribution result{.count = zeros_ + positives_};
  if (positives_ == 0) return result;
  result.min = zeros_ > 0 ? 0 : histogram_->min() / kTicksPerMs;
  result.max = histogram_->max() / kTicksPerMs;
  Moments with_zeros = gaps_;
  with_zeros.add(0, 0, zeros_);
  with_zeros.fill(result, 1 / kTicksPerMs);
  GapHistogram::Indices indices;
  for (std::size_t i = 0; i < indices.size(); ++i)
    indices[i] = percentile_index(result.count, kPercentiles[i]) - zeros_;
  const auto gaps = histogram_->find(indices);
  for (std::size_t i = 0; i < indices.size(); ++i)
    result.percentiles[i] = indices[i] < 0 ? 0 : gaps[i] / kTicksPerMs;
  return result;
}

Distribution GapStatistics::tokens_per_second() const {
  if (positives_ == 0) return {};
  Distribution result{.count = positives_,
                      .min = kTicksPerSecond / histogram_->max(),
                      .max = kTicksPerSecond / histogram_->min()};
  inverses_.fill(result, kTicksPerSecond);
  GapHistogram::Indices indices;
  std::ranges::transform(kPercentiles, indices.rbegin(), [&](int percentile) {
    return positives_ - 1 - percentile_index(positives_, percentile);
  });
  std::ranges::transform(histogram_->find(indices), result.percentiles.rbegin(),
                         [](Gap gap) { return kTicksPerSecond / gap; });
  return result;
}

void GapStatistics::Moments::add(double mean, double variance, double count) {
  const double offset = mean - origin;
  sum += offset * count;
  squares += (offset * offset + variance) * count;
}

void GapStatistics::Moments::add(const Moments& other, double count) {
  const double offset = other.origin - origin;
  sum += other.sum + offset * count;
  squares += other.squares + offset * (2 * other.sum + offset * count);
}

void GapStatistics::Moments::fill(Distribution& distribution, double scale) const {
  const double offset = sum / distribution.count;
  distribution.mean = std::clamp((origin + offset) * scale, distribution.min, distribution.max);
  distribution.std =
      std::sqrt(std::max(0.0, squares / distribution.count - offset * offset)) * scale;
}

}  // namespace servecast::report
