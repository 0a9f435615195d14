#include "scaling/regression.h"

#include <numeric>

namespace servecast::scaling {
namespace {

double dot(const Column& a, const Column& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Removes from `column` its part along `direction`, and returns how many times that it was.
double project_out(const Column& direction, Column& column) {
  const double times = dot(direction, column) / dot(direction, direction);
  for (std::size_t row = 0; row < column.size(); ++row) column[row] -= times * direction[row];
  return times;
}

}  // namespace

// Modified Gram-Schmidt, with the constant as the first column and the targets as the last.
LinearFit fit_linear(std::vector<Column> features, Column targets) {
  constexpr double kNegligible = 1e-18;
  std::vector<Column> columns = std::move(features);
  columns.insert(columns.begin(), Column(targets.size(), 1));
  const std::size_t count = columns.size();
  columns.push_back(std::move(targets));
  Column sizes;
  for (const Column& column : columns) sizes.push_back(dot(column, column));

  std::vector<Column> parts(count, Column(count + 1));
  for (std::size_t i = 0; i < count; ++i) {
    if (dot(columns[i], columns[i]) <= kNegligible * sizes[i]) continue;
    for (std::size_t later = i + 1; later <= count; ++later)
      parts[i][later] = project_out(columns[i], columns[later]);
  }
  Column weights(count);
  for (std::size_t i = count; i-- > 0;) {
    weights[i] = parts[i][count];
    for (std::size_t later = i + 1; later < count; ++later)
      weights[i] -= parts[i][later] * weights[later];
  }
  return {weights.front(), Column(weights.begin() + 1, weights.end()),
          dot(columns.back(), columns.back())};
}

}  // namespace servecast::scaling
