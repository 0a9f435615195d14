#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/words.h"

/// The parts of a `Scenario` that change its workers during a run.
namespace servecast::config {

enum class Role : std::uint8_t { kAggregated, kPrefill, kDecode };
enum class PlannerPolicy : std::uint8_t { kDisabled, kEnabled };
enum class PlannerTarget : std::uint8_t { kThroughput, kLatency, kLoad, kSla };
inline constexpr std::string_view kPlannerTargetNames = "throughput latency load sla";
constexpr std::string_view name_of(PlannerTarget target) {
  return word_for(target, kPlannerTargetNames);
}

enum class LoadPredictor : std::uint8_t { kConstant, kKalman, kAutoregressive, kArima, kProphet };
inline constexpr std::string_view kLoadPredictorNames =
    "constant kalman autoregressive arima prophet";
constexpr std::string_view name_of(LoadPredictor predictor) {
  return word_for(predictor, kLoadPredictorNames);
}

struct Planner {
  PlannerPolicy policy{};
  PlannerTarget target{};
  bool enable_throughput_scaling = true;
  bool enable_load_scaling = false;
  double throughput_adjustment_interval_seconds = 180;
  double load_adjustment_interval_seconds = 5;
  int max_throughput_scaling_replicas = 8;

  int max_num_fpm_samples = 64;
  int fpm_sample_bucket_size = 16;
  double load_scaling_down_sensitivity = 80;
  int load_min_observations = 5;

  LoadPredictor load_predictor = LoadPredictor::kArima;
  bool load_predictor_log1p = false;
  int prophet_window_size = 50;
  double kalman_q_level = 1;
  double kalman_q_trend = 0.1;
  double kalman_r = 10;
  int kalman_min_points = 5;

  std::int64_t max_num_gpus = 8;
  int min_workers = 1;
  std::optional<int> prefill_min_workers{};
  std::optional<int> decode_min_workers{};

  bool is_enabled() const { return policy == PlannerPolicy::kEnabled; }
  bool scales_by_load() const { return target != PlannerTarget::kSla || enable_load_scaling; }
  bool scales_by_throughput() const {
    return target == PlannerTarget::kSla && enable_throughput_scaling;
  }
  int fewest_workers(Role role) const {
    if (role == Role::kAggregated) return min_workers;
    return (role == Role::kPrefill ? prefill_min_workers : decode_min_workers)
        .value_or(min_workers);
  }
};

/// After loading it has a `role`, and exactly one of `slowdown` and `down_seconds`.
struct Fault {
  int worker = 0;
  std::optional<Role> role{};
  double at_seconds = 0;
  std::optional<double> slowdown{};
  std::optional<double> duration_seconds{};
  std::optional<double> down_seconds{};
};

/// Its keys are in `router`.
struct Retries {
  int max_retries = 3;
  bool resume_streams = true;
};

struct Scenario;

/// These throw usage errors.
void settle_faults(Scenario& scenario);
void check_planner(Scenario& scenario);

}  // namespace servecast::config
