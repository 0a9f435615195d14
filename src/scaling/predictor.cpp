#include "scaling/predictor.h"

#include <algorithm>
#include <cmath>

namespace servecast::scaling {

Predictor::Predictor(const config::Planner& keys) : takes_logarithm_(keys.load_predictor_log1p) {
  using enum config::LoadPredictor;
  constexpr int kWindow = 200;
  if (keys.load_predictor == kKalman) {
    method_ = make_kalman(keys);
    missing_points_ = keys.kalman_min_points;
  } else if (keys.load_predictor != kConstant) {
    method_ =
        make_autoregressive(keys.load_predictor == kProphet ? keys.prophet_window_size : kWindow);
  }
}

void Predictor::add(double value) {
  has_begun_ |= value > 0;
  if (!has_begun_) return;
  last_ = value;
  if (missing_points_ > 0) --missing_points_;
  if (method_) method_->add(takes_logarithm_ ? std::log1p(value) : value);
}

double Predictor::next() const {
  if (!method_ || missing_points_ > 0) return last_;
  const double forecast = method_->next();
  return std::max(0.0, takes_logarithm_ ? std::expm1(forecast) : forecast);
}

}  // namespace servecast::scaling
