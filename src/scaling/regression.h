#pragma once

#include <vector>

namespace servecast::scaling {

using Column = std::vector<double>;

struct LinearFit {
  double intercept = 0;
  std::vector<double> slopes{};  ///< by feature
  double squared_error = 0;
};

/// Least squares, for a few features. One that the earlier ones explain gets a slope of 0.
LinearFit fit_linear(std::vector<Column> features, Column targets);

}  // namespace servecast::scaling
