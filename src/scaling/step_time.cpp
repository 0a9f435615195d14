#include "scaling/step_time.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "scaling/regression.h"

namespace servecast::scaling {

using engine::Role;

StepTime::StepTime(const config::Planner& keys, Role role)
    : role_(role),
      fewest_(keys.load_min_observations),
      most_(keys.max_num_fpm_samples),
      buckets_(keys.fpm_sample_bucket_size) {}

void StepTime::add(const Step& step) {
  if (step.prefill_tokens == 0 && step.decode_requests == 0) return;
  const Features features = features_of(step);
  if (samples_.empty()) lowest_ = highest_ = features;
  for (std::size_t axis = 0; axis < features.size(); ++axis) {
    lowest_[axis] = std::min(lowest_[axis], features[axis]);
    highest_[axis] = std::max(highest_[axis], features[axis]);
  }
  samples_.push_back({features, step.wall_ms});
  if (samples_.size() > most_) retire_one();
}

// With two features, the best fit without a negative slope is the best of those that leave some
// out.
void StepTime::refit() {
  if (!is_ready()) return;
  Column times;
  std::array<Column, 2> columns;
  for (const Sample& sample : samples_) {
    times.push_back(sample.ms);
    for (std::size_t axis = 0; axis < columns.size(); ++axis)
      columns[axis].push_back(sample.features[axis]);
  }
  const Column none(times.size());
  double least_error = std::numeric_limits<double>::infinity();
  for (const unsigned used : {0U, 1U, 2U, 3U}) {
    const LinearFit line = fit_linear(
        {(used & 1U) != 0 ? columns[0] : none, (used & 2U) != 0 ? columns[1] : none}, times);
    if (std::ranges::min(line.slopes) < 0 || line.squared_error >= least_error) continue;
    least_error = line.squared_error;
    intercept_ = line.intercept;
    slopes_ = {line.slopes[0], line.slopes[1]};
  }
}

double StepTime::ms(const Step& step) const {
  constexpr double kShortestMs = 1e-3;
  const Features features = features_of(step);
  return std::max(kShortestMs, intercept_ + slopes_[0] * features[0] + slopes_[1] * features[1]);
}

StepTime::Features StepTime::features_of(const Step& step) const {
  if (role_ == Role::kPrefill) return {step.prefill_tokens, 0};
  return {step.decode_kv_tokens,
          role_ == Role::kDecode ? step.decode_requests : step.prefill_tokens};
}

std::size_t StepTime::bucket_of(const Features& features) const {
  const auto cell = [&](std::size_t axis, std::size_t cells) -> std::size_t {
    const double width = highest_[axis] - lowest_[axis];
    if (width == 0) return 0;
    return std::min(cells - 1,
                    static_cast<std::size_t>((features[axis] - lowest_[axis]) / width * cells));
  };
  if (role_ == Role::kPrefill) return cell(0, buckets_);
  const auto side = static_cast<std::size_t>(std::lround(std::sqrt(buckets_)));
  return cell(0, side) * side + cell(1, side);
}

// The oldest of the commonest kind, so that a long spell of one load does not erase the others.
void StepTime::retire_one() {
  std::vector<int> counts(buckets_);
  for (const Sample& sample : samples_) ++counts[bucket_of(sample.features)];
  const int most = std::ranges::max(counts);
  samples_.erase(std::ranges::find_if(
      samples_, [&](const Sample& sample) { return counts[bucket_of(sample.features)] == most; }));
}

}  // namespace servecast::scaling
