#include "workload/draws.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace servecast::workload {

// Box and Muller's transform.
double standard_normal(RandomStream& random) {
  const double radius = std::sqrt(random.exponential(2));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

// Marsaglia and Tsang's method.
double standard_gamma(RandomStream& random, double shape) {
  const double boost = shape < 1 ? std::exp(-random.exponential(1 / shape)) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  for (;;) {
    const double x = standard_normal(random);
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && -random.exponential(1) < x * x / 2 + d * (1 - v + std::log(v)))
      return boost * d * v;
  }
}

Tokens Lengths::draw(RandomStream random) const {
  double length = mean;
  switch (shape) {
    case Shape::kFixed:
      return mean;
    case Shape::kUniform:
      return min + static_cast<Tokens>(random.below(max - min + 1));
    case Shape::kLognormal: {
      const double variance = std::log1p(stddev * stddev / (length * length));
      length *= std::exp(std::sqrt(variance) * standard_normal(random) - variance / 2);
      break;
    }
    case Shape::kNormal:
      length += stddev * standard_normal(random);
      break;
    case Shape::kExponential:
      length = random.exponential(length);
      break;
  }
  return static_cast<Tokens>(std::clamp<double>(std::round(length), min, max));
}

double draw_gamma(RandomStream& random, double mean, double cv) {
  return mean * cv * cv * standard_gamma(random, 1 / (cv * cv));
}

}  // namespace servecast::workload
