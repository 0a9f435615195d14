// A Kalman filter over a level and a trend, of which the level is observed.

#include <utility>

#include "scaling/predictor.h"

namespace servecast::scaling {
namespace {

class Kalman final : public Predictor::Method {
 public:
  explicit Kalman(const config::Planner& keys)
      : level_drift_(keys.kalman_q_level),
        trend_drift_(keys.kalman_q_trend),
        noise_(keys.kalman_r) {}

  void add(double value) override {
    if (std::exchange(is_new_, false)) {
      level_ = value;
      return;
    }
    level_ += trend_;
    level_variance_ += 2 * covariance_ + trend_variance_ + level_drift_;
    covariance_ += trend_variance_;
    trend_variance_ += trend_drift_;

    const double surprise = value - level_;
    const double level_gain = level_variance_ / (level_variance_ + noise_);
    const double trend_gain = covariance_ / (level_variance_ + noise_);
    level_ += level_gain * surprise;
    trend_ += trend_gain * surprise;
    trend_variance_ -= trend_gain * covariance_;
    covariance_ *= 1 - level_gain;
    level_variance_ *= 1 - level_gain;
  }

  double next() const override { return level_ + trend_; }

 private:
  double level_drift_;
  double trend_drift_;
  double noise_;
  bool is_new_ = true;
  double level_ = 0;
  double trend_ = 0;
  double level_variance_ = 1000;
  double trend_variance_ = 1000;
  double covariance_ = 0;
};

}  // namespace

std::unique_ptr<Predictor::Method> make_kalman(const config::Planner& keys) {
  return std::make_unique<Kalman>(keys);
}

}  // namespace servecast::scaling
