#include "timing/calibration.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace servecast::timing {
namespace {

constexpr double kMiddleBatch = 16;
constexpr double kMiddleTokens = 2048;
constexpr double kMiddleClients = 32;
// Beyond these the factors stay level, so that a trend is not carried on for ever.
constexpr std::int64_t kMostBatch = 256;
constexpr std::int64_t kLeastTokens = 256;
constexpr std::int64_t kMostTokens = 16384;
constexpr double kMostClients = 512;

FineDuration times(FineDuration time, double factor) {
  constexpr int kBits = 24;
  return time * std::llround(factor * (1 << kBits)) / (1 << kBits);
}

class CorrectedTimer final : public PassTimer {
 public:
  CorrectedTimer(std::unique_ptr<PassTimer> estimator, const Corrections& corrections)
      : estimator_(std::move(estimator)), by_(corrections) {}

  FineDuration pass_time(const PassLoad& load) override {
    if (load.chunks.empty()) return decode_ramp(load).first;
    // Prompts come on top of the decodes, or of the weights' reading if there are none.
    PassLoad decodes{.decode_requests = std::max<std::int64_t>(load.decode_requests, 1),
                     .decode_context = std::max<std::int64_t>(load.decode_context, 1),
                     .draft_tokens = load.draft_tokens};
    decodes.group_tokens = load.group_tokens * decodes.tokens() / load.tokens();
    const Ramp without = estimator_->decode_ramp(decodes);
    const FineDuration added = std::max(estimator_->pass_time(load) - without.first, {});
    const auto tokens = std::clamp(load.prefill_tokens, kLeastTokens, kMostTokens);
    return correct(without, decodes).first +
           times(added,
                 by_.prefill * std::pow(tokens / kMiddleTokens, by_.prefill_tokens_exponent));
  }

  Ramp decode_ramp(const PassLoad& load) override {
    return correct(estimator_->decode_ramp(load), load);
  }

 private:
  /// `base` and `step` are the same from any pass of a ramp, so rounding them keeps it exact. Only
  /// its last pass may start a ramp of another slope, and so is left to that one.
  Ramp correct(const Ramp& ramp, const PassLoad& load) {
    const std::int64_t batch = std::max<std::int64_t>(load.decode_requests, 1);
    const std::int64_t context = load.decode_context / batch;
    const FineDuration base = ramp.first - ramp.step * context;
    const FineDuration step = times(ramp.step, by_.context);
    // A measured curve that bends upwards can have a base below zero.
    const double factor = base.count() < 0 ? by_.context : decode_factor(batch);
    return {.first = times(base, factor) + step * context,
            .step = step,
            .passes = std::max<std::int64_t>(ramp.passes - 1, 1)};
  }

  double decode_factor(std::int64_t batch) {
    const auto size = static_cast<std::size_t>(std::min(batch, kMostBatch));
    while (factors_.size() < size)
      factors_.push_back(by_.decode *
                         std::pow((factors_.size() + 1) / kMiddleBatch, by_.decode_batch_exponent));
    return factors_[size - 1];
  }

  std::unique_ptr<PassTimer> estimator_;
  Corrections by_;
  std::vector<double> factors_;  // by batch, from 1
};

}  // namespace

std::unique_ptr<PassTimer> corrected(std::unique_ptr<PassTimer> estimator,
                                     const Corrections& corrections) {
  return std::make_unique<CorrectedTimer>(std::move(estimator), corrections);
}

FrontEnd corrected(const FrontEnd& estimate, const Corrections& corrections,
                   std::optional<double> clients) {
  const double crowd = std::clamp(clients.value_or(kMiddleClients), 1.0, kMostClients);
  const double factor = std::pow(crowd / kMiddleClients, corrections.front_end_clients_exponent);
  return {estimate.base_ms * corrections.front_end * factor,
          estimate.per_prompt_token_ms * corrections.front_end_per_token * factor};
}

}  // namespace servecast::timing
