#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "config/fleet.h"
#include "scaling/reading.h"

namespace servecast::scaling {

/// Learns how long the steps of a pool take: linear in prefill tokens, decoding requests and their
/// KV, of which each role has at most two. More work never takes less time.
class StepTime {
 public:
  StepTime(const config::Planner& keys, engine::Role role);

  /// It ignores an idle rank's. `refit` must follow.
  void add(const Step& step);
  void refit();

  bool is_ready() const { return samples_.size() >= fewest_; }
  double ms(const Step& step) const;

 private:
  using Features = std::array<double, 2>;
  struct Sample {
    Features features;
    double ms;
  };

  Features features_of(const Step& step) const;
  std::size_t bucket_of(const Features& features) const;
  void retire_one();

  engine::Role role_;
  std::size_t fewest_;
  std::size_t most_;
  std::size_t buckets_;
  std::vector<Sample> samples_;  // oldest first
  Features lowest_{};
  Features highest_{};
  double intercept_ = 0;
  Features slopes_{};
};

}  // namespace servecast::scaling
