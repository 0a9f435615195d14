#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/time.h"
#include "base/units.h"
#include "scaling/decision.h"
#include "scaling/pool_model.h"
#include "scaling/predictor.h"
#include "scaling/reading.h"
#include "scaling/settings.h"

namespace servecast::scaling {

/// Decides how many workers each pool should have, by the rules of Dynamo's Planner. It does no I/O
/// and reads no clock.
class Planner {
 public:
  /// One aggregated pool, or prefill and then decode.
  Planner(const Settings& settings, std::span<const PoolLimits> pools);

  void on_arrival(Tokens prompt);
  void on_completion(Tokens output);

  /// Since it started.
  Duration next_tick() const;
  /// Takes a reading of each pool at the next tick, and returns a decision for each.
  std::vector<Decision> tick(Time now, std::span<const Reading> readings);

 private:
  struct Pool {
    PoolLimits limits;
    PoolModel model;
    int fewest = 1;
    int gpus_per_worker = 1;
    int floor = 0;  // the throughput rule's last word
  };
  struct Mean {
    double sum = 0;
    double count = 0;

    double value() const { return count > 0 ? sum / count : 0; }
  };

  Duration next_load_tick() const;
  Duration next_throughput_tick() const;
  Demand forecast();
  void follow_throughput(Pool& pool, const Demand& demand, Decision& decision) const;
  void follow_load(const Pool& pool, const Reading& reading, Decision& decision) const;
  void keep_to_budget(std::span<Decision> decisions) const;

  Settings settings_;
  std::vector<Pool> pools_;
  std::int64_t load_ticks_ = 0;
  std::int64_t throughput_ticks_ = 0;

  // Since the last forecast.
  Mean prompts_;
  Mean outputs_;
  Mean recent_prompts_;  // older arrivals weigh less
  Predictor requests_;
  Predictor input_tokens_;
  Predictor output_tokens_;
};

}  // namespace servecast::scaling
