#pragma once

#include <cstdint>

#include "base/random.h"
#include "base/units.h"

namespace servecast::workload {

/// How long synthetic prompts or outputs are. A draw outside `min` to `max` becomes that bound.
struct Lengths {
  enum class Shape : std::uint8_t { kFixed, kLognormal, kNormal, kExponential, kUniform };

  Shape shape = Shape::kFixed;
  Tokens mean = 1;
  double stddev = 0;  ///< of the normal and the lognormal
  Tokens min = 1;
  Tokens max = 1;

  static Lengths fixed(Tokens length) { return {.mean = length, .min = length, .max = length}; }
  Tokens draw(RandomStream random) const;
};

double standard_normal(RandomStream& random);
/// With a scale of 1.
double standard_gamma(RandomStream& random, double shape);
/// From the gamma distribution whose standard deviation is `cv` times its mean.
double draw_gamma(RandomStream& random, double mean, double cv);

}  // namespace servecast::workload
