#pragma once

#include <memory>

#include "config/fleet.h"

namespace servecast::scaling {

/// Forecasts the next value of a series that is never negative.
class Predictor {
 public:
  /// A way to forecast, which may assume neither zeros at the start nor a sign.
  class Method {
   public:
    virtual ~Method() = default;
    virtual void add(double value) = 0;
    virtual double next() const = 0;
  };

  explicit Predictor(const config::Planner& keys);

  /// Zeros ahead of the first other value are skipped.
  void add(double value);
  /// The last value, until there have been enough.
  double next() const;

 private:
  std::unique_ptr<Method> method_;  // null for `constant`
  bool takes_logarithm_;
  int missing_points_ = 5;
  bool has_begun_ = false;
  double last_ = 0;
};

std::unique_ptr<Predictor::Method> make_kalman(const config::Planner& keys);
std::unique_ptr<Predictor::Method> make_autoregressive(int window);

}  // namespace servecast::scaling
