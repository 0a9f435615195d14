#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "fit/measurement.h"
#include "fit/surrogate.h"

namespace servecast::fit {

/// The round physical values that every fit starts from and is drawn towards.
timing::Constants priors();

/// With a mean of 1. A deployment's runs err together, so n of them count as √n.
std::vector<double> deployment_weights(const std::vector<const Measurement*>& measurements);

/// Fits the timing's constants to any part of a set of measurements.
class Fitter {
 public:
  /// Simulates each one with the priors. `measurements` must outlive the fitter.
  explicit Fitter(std::span<const Measurement> measurements);

  /// Nothing of the measurements that `uses` turns down reaches the result.
  timing::Constants fit(const std::function<bool(const Measurement&)>& uses) const;
  /// Of one of its measurements, nearly as a simulation would.
  Latencies predict(const Measurement& measurement, const timing::Constants& constants) const;

 private:
  std::span<const Measurement> measurements_;
  std::vector<Surrogate> surrogates_;
};

}  // namespace servecast::fit
