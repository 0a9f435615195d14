#pragma once

#include <functional>
#include <vector>

namespace servecast::study {

using Vector = std::vector<double>;

/// Minimize Σ weight · √(residual² + smoothing²) + Σ (x / spread)² over x. That is nearly the sum
/// of absolute residuals, so outliers pull no harder than other points.
struct RobustProblem {
  std::function<Vector(const Vector& x)> residuals;
  Vector weights;  ///< one for each residual
  Vector spreads;  ///< one for each unknown
  double smoothing = 0.05;
};

double cost_at(const RobustProblem& problem, const Vector& x);

/// By reweighted Gauss-Newton steps from `x`.
Vector minimize(const RobustProblem& problem, Vector x);

}  // namespace servecast::study
