#include "study/least_squares.h"

#include <boost/numeric/ublas/lu.hpp>
#include <cmath>
#include <numeric>

namespace servecast::study {
namespace {

namespace ublas = boost::numeric::ublas;

constexpr int kMaxSteps = 12;
constexpr int kReweightings = 8;  // on each linearization, which is what costs time
constexpr int kMaxHalvings = 6;
constexpr double kDifference = 1e-4;
constexpr double kTolerance = 1e-3;  // of the cost

double cost(const RobustProblem& problem, const Vector& x, const Vector& residuals) {
  double sum = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i)
    sum += problem.weights[i] * std::hypot(residuals[i], problem.smoothing);
  for (std::size_t j = 0; j < x.size(); ++j) sum += std::pow(x[j] / problem.spreads[j], 2);
  return sum;
}

/// A gradient for each residual.
std::vector<Vector> gradients(const RobustProblem& problem, const Vector& x, const Vector& at_x) {
  std::vector<Vector> rows(at_x.size(), Vector(x.size()));
  for (std::size_t j = 0; j < x.size(); ++j) {
    Vector moved = x;
    moved[j] += kDifference;
    const Vector there = problem.residuals(moved);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i][j] = (there[i] - at_x[i]) / kDifference;
  }
  return rows;
}

/// Solves the normal equations, weighted by the residuals that `last_step` would leave.
Vector reweighted_step(const RobustProblem& problem, const Vector& x, const Vector& residuals,
                       const std::vector<Vector>& rows, const Vector& last_step) {
  const std::size_t size = x.size();
  ublas::matrix<double> normal(size, size, 0);
  ublas::vector<double> step(size);
  for (std::size_t j = 0; j < size; ++j) {
    normal(j, j) = 2 / std::pow(problem.spreads[j], 2);
    step(j) = -normal(j, j) * x[j];
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Vector& row = rows[i];
    const double left = std::inner_product(row.begin(), row.end(), last_step.begin(), residuals[i]);
    const double weight = problem.weights[i] / std::hypot(left, problem.smoothing);
    for (std::size_t j = 0; j < size; ++j) {
      if (row[j] == 0) continue;
      step(j) -= weight * row[j] * residuals[i];
      for (std::size_t k = 0; k < size; ++k) normal(j, k) += weight * row[j] * row[k];
    }
  }
  ublas::permutation_matrix<> pivots(size);
  ublas::lu_factorize(normal, pivots);
  ublas::lu_substitute(normal, pivots, step);
  return {step.begin(), step.end()};
}

}  // namespace

double cost_at(const RobustProblem& problem, const Vector& x) {
  return cost(problem, x, problem.residuals(x));
}

Vector minimize(const RobustProblem& problem, Vector x) {
  Vector residuals = problem.residuals(x);
  for (int iteration = 0; iteration < kMaxSteps; ++iteration) {
    const std::vector<Vector> rows = gradients(problem, x, residuals);
    Vector step(x.size());
    for (int i = 0; i < kReweightings; ++i)
      step = reweighted_step(problem, x, residuals, rows, step);

    const double before = cost(problem, x, residuals);
    double after = before;
    for (int halvings = 0; halvings < kMaxHalvings && after == before; ++halvings) {
      Vector trial = x;
      for (std::size_t j = 0; j < x.size(); ++j) trial[j] += std::ldexp(step[j], -halvings);
      Vector there = problem.residuals(trial);
      if (const double trial_cost = cost(problem, trial, there); trial_cost < before) {
        after = trial_cost;
        x = std::move(trial);
        residuals = std::move(there);
      }
    }
    if (before - after < kTolerance * before) break;
  }
  return x;
}

}  // namespace servecast::study
