#include "timing/calibration.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace servecast::timing {
namespace {

/// 5 ms, 10 µs for each token of mean context up to a window of 100, and 20 µs a prompt token.
class WindowedEstimator final : public PassTimer {
 public:
  FineDuration pass_time(const PassLoad& load) override {
    return fine_from_us(5000) + fine_from_us(20) * load.prefill_tokens +
           slope(load) * std::min(load.decode_context, 100 * load.decode_requests);
  }
  Ramp decode_ramp(const PassLoad& load) override {
    const std::int64_t room = 100 * load.decode_requests - load.decode_context;
    if (room <= 0) return {pass_time(load), {}, kEndlessRamp};
    return {pass_time(load), slope(load) * load.decode_requests, room / load.decode_requests + 1};
  }

 private:
  static FineDuration slope(const PassLoad& load) {
    return fine_from_us(10.0 / std::max<std::int64_t>(load.decode_requests, 1));
  }
};

PassLoad batch_of(std::int64_t requests, std::int64_t context) {
  return {.decode_requests = requests, .decode_context = context, .group_tokens = requests};
}

TEST(Corrections, EachFactorScalesItsOwnPart) {
  const auto timer =
      corrected(std::make_unique<WindowedEstimator>(),
                {.decode = 2, .decode_batch_exponent = 0.5, .context = 3, .prefill = 0.5});
  EXPECT_NEAR(to_ms(timer->pass_time(batch_of(16, 800))), 2 * 5 + 3 * 0.5, 1e-4);
  EXPECT_NEAR(to_ms(timer->pass_time(batch_of(64, 3200))), 4 * 5 + 3 * 0.5, 1e-4);
  PassLoad mixed = batch_of(16, 800);
  mixed.add_chunk(0, 1000);
  EXPECT_NEAR(to_ms(timer->pass_time(mixed)), 2 * 5 + 3 * 0.5 + 0.5 * 20, 1e-4);
}

TEST(Corrections, TheDefaultsChangeNothing) {
  const auto timer = corrected(std::make_unique<WindowedEstimator>(), {});
  PassLoad load = batch_of(7, 333);
  EXPECT_TRUE(timer->pass_time(load) == WindowedEstimator().pass_time(load));
  load.add_chunk(0, 999);
  EXPECT_TRUE(timer->pass_time(load) == WindowedEstimator().pass_time(load));
}

TEST(Corrections, ARampEqualsItsPassesToTheLastBit) {
  const auto timer = corrected(std::make_unique<WindowedEstimator>(),
                               {.decode = 1.137, .decode_batch_exponent = -0.071, .context = 0.83});
  for (const std::int64_t requests : {1, 3, 16, 300}) {
    for (const std::int64_t context : {requests * 90, requests * 90 + 1, requests * 120}) {
      const Ramp ramp = timer->decode_ramp(batch_of(requests, context));
      EXPECT_GT(ramp.passes, 8);
      for (std::int64_t i = 0; i < std::min<std::int64_t>(ramp.passes, 30); ++i)
        EXPECT_TRUE(ramp.first + ramp.step * i ==
                    timer->pass_time(batch_of(requests, context + i * requests)));
    }
  }
}

}  // namespace
}  // namespace servecast::timing
