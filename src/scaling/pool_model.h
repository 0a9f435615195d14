#pragma once

#include "scaling/decision.h"
#include "scaling/reading.h"
#include "scaling/settings.h"
#include "scaling/step_time.h"

namespace servecast::scaling {

/// Estimates the latencies and the capacity of a pool's ranks from what they have reported.
class PoolModel {
 public:
  PoolModel(const Settings& settings, const PoolLimits& limits);

  void learn(const Reading& reading);
  /// Until then, it estimates nothing.
  bool is_ready() const { return time_.is_ready(); }

  /// Of a prompt that queues behind `queued` tokens, beside decodes with that much KV.
  double ttft_ms(double prompt, double queued, double decode_kv) const;
  /// Of one more request, beside decodes with that much KV.
  double itl_ms(double decode_kv) const;
  /// What one worker can serve of such requests within the SLA, or else one at a time.
  double requests_per_second(const Demand& demand) const;

 private:
  double hit_rate() const;
  double accept_length() const;
  /// A step of `batch` such requests in the steady state.
  Step steady_step(const Demand& demand, double batch) const;

  PoolLimits limits_;
  double most_ttft_ms_;
  double most_itl_ms_;
  StepTime time_;
  // Sums in which older ticks weigh less.
  Work work_;
  double decode_requests_ = 0;
  double decode_kv_tokens_ = 0;
};

}  // namespace servecast::scaling
