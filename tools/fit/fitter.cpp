#include "fit/fitter.h"

#include <cmath>
#include <map>

#include "study/least_squares.h"

namespace servecast::fit {
namespace {

using study::RobustProblem;
using study::Vector;

using timing::Constants;
using timing::kNamedConstants;

/// The unknowns are logarithms of each constant over its prior.
Constants constants_at(const Vector& x) {
  Constants constants;
  for (std::size_t j = 0; j < x.size(); ++j)
    constants.*kNamedConstants[j].member = kNamedConstants[j].prior * std::exp(x[j]);
  return constants;
}

/// Beside TPOT's. TTFT is noisier, most of all behind a prefill pool or with a guessed budget.
double ttft_weight(const Measurement& measurement) {
  return measurement.experiment.disaggregated() || !measurement.from_inferencex() ? 0.15 : 0.5;
}

/// For TPOT and TTFT in turn.
Vector weights_of(const std::vector<const Measurement*>& measurements) {
  const Vector each = deployment_weights(measurements);
  Vector weights;
  for (std::size_t i = 0; i < each.size(); ++i)
    weights.insert(weights.end(), {each[i], each[i] * ttft_weight(*measurements[i])});
  return weights;
}

Surrogate surrogate_of(const Measurement& measurement, const Constants& constants) {
  try {
    return {measurement.experiment, constants};
  } catch (const Error& error) {
    fail_run("{}: {}", measurement.row.place, error.what());
  }
}

}  // namespace

std::vector<double> deployment_weights(const std::vector<const Measurement*>& measurements) {
  std::map<std::string, int> sizes;
  for (const Measurement* measurement : measurements) ++sizes[measurement->row.text("deployment")];
  double total = 0;
  for (const auto& [deployment, rows] : sizes) total += std::sqrt(rows);
  Vector weights;
  for (const Measurement* measurement : measurements)
    weights.push_back(measurements.size() / total /
                      std::sqrt(sizes[measurement->row.text("deployment")]));
  return weights;
}

Constants priors() { return constants_at(Vector(kNamedConstants.size())); }

Fitter::Fitter(std::span<const Measurement> measurements) : measurements_(measurements) {
  surrogates_.reserve(measurements.size());
  for (const Measurement& measurement : measurements)
    surrogates_.push_back(surrogate_of(measurement, priors()));
}

Latencies Fitter::predict(const Measurement& measurement, const Constants& constants) const {
  return surrogates_.at(&measurement - measurements_.data()).predict(constants);
}

Constants Fitter::fit(const std::function<bool(const Measurement&)>& uses) const {
  std::vector<const Measurement*> used;
  std::vector<Surrogate> surrogates;
  for (std::size_t i = 0; i < measurements_.size(); ++i) {
    if (!uses(measurements_[i])) continue;
    used.push_back(&measurements_[i]);
    surrogates.push_back(surrogates_[i]);
  }
  RobustProblem problem{.weights = weights_of(used)};
  for (const timing::NamedConstant& constant : kNamedConstants)
    problem.spreads.push_back(constant.spread);
  problem.residuals = [&](const Vector& x) {
    const Constants constants = constants_at(x);
    Vector residuals;
    for (std::size_t i = 0; i < used.size(); ++i) {
      const Latencies predicted = surrogates[i].predict(constants);
      residuals.push_back(std::log(predicted.tpot_ms / used[i]->measured.tpot_ms));
      residuals.push_back(std::log(predicted.ttft_ms / used[i]->measured.ttft_ms));
    }
    return residuals;
  };
  return constants_at(minimize(problem, Vector(kNamedConstants.size())));
}

}  // namespace servecast::fit
