// Fits a value, or its change, to the few before it. Of those models and "no change", the one with
// the lowest corrected Akaike criterion forecasts.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "scaling/predictor.h"
#include "scaling/regression.h"

namespace servecast::scaling {
namespace {

constexpr int kMostLags = 4;

struct Candidate {
  double forecast = 0;
  double squared_error = 0;
  int parameters = 0;

  double criterion(int rows, double least_error) const {
    if (rows <= parameters + 1) return std::numeric_limits<double>::infinity();
    return rows * std::log(std::max(squared_error, least_error)) +
           2.0 * parameters * rows / (rows - parameters - 1);
  }
};

/// Fits the last `rows` of `series`.
Candidate fit(const Column& series, int rows, int lags) {
  const auto shifted = [&](int lag) {
    return Column(series.end() - rows - lag, series.end() - lag);
  };
  std::vector<Column> features;
  for (int lag = 1; lag <= lags; ++lag) features.push_back(shifted(lag));
  const LinearFit line = fit_linear(std::move(features), shifted(0));
  return {
      std::inner_product(line.slopes.begin(), line.slopes.end(), series.rbegin(), line.intercept),
      line.squared_error, lags + 1};
}

class Autoregressive final : public Predictor::Method {
 public:
  explicit Autoregressive(int window) : window_(window) {}

  void add(double value) override {
    if (std::ssize(values_) == window_) values_.erase(values_.begin());
    values_.push_back(value);
  }

  double next() const override {
    const auto count = static_cast<int>(values_.size());
    if (count < 3) return values_.back();
    const int most_lags = std::min(kMostLags, (count - 3) / 3);
    const int rows = count - 1 - most_lags;  // the same for all, so that errors compare
    Column changes(count);
    std::adjacent_difference(values_.begin(), values_.end(), changes.begin());
    const auto first = changes.end() - rows;
    std::vector<Candidate> candidates = {
        {values_.back(), std::inner_product(first, changes.end(), first, 0.0), 0}};
    for (int lags = 0; lags <= most_lags; ++lags) {
      candidates.push_back(fit(values_, rows, lags));
      candidates.emplace_back(fit(changes, rows, lags)).forecast += values_.back();
    }
    // Among exact fits, rounding must not choose.
    const double largest = std::ranges::max(values_);
    const double least_error = 1e-18 * (1 + largest * largest);
    const Candidate best = std::ranges::min(
        candidates, {}, [&](const Candidate& one) { return one.criterion(rows, least_error); });
    return std::min(best.forecast, 2 * largest);  // a fit to a few points may explode
  }

 private:
  int window_;
  Column values_;
};

}  // namespace

std::unique_ptr<Predictor::Method> make_autoregressive(int window) {
  return std::make_unique<Autoregressive>(window);
}

}  // namespace servecast::scaling
