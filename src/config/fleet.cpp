#include "config/fleet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "config/field.h"
#include "config/fields/fleet.h"

namespace servecast::config {
namespace {

void settle_fault(const Scenario& scenario, std::size_t index, Fault& fault) {
  const auto where = [&](std::string_view key) {
    return where_in_list(scenario, "faults", index, key);
  };
  const Engine& engine = scenario.engine;
  if (!fault.role && engine.hands_off())
    fail_usage("{} is required with two pools: prefill or decode", where("role"));
  const Role role = fault.role.value_or(Role::kAggregated);
  fault.role = role;
  const auto pool = std::ranges::find(engine.workers, role, &Worker::role);
  if (pool == engine.workers.end())
    fail_usage("{} is {}, but the deployment has no such pool", where("role"), name_of(role));
  if (fault.worker >= pool->parallelism.replicas)
    fail_usage("{} must be from 0 to {}, as {} is {}", where("worker"),
               pool->parallelism.replicas - 1, pool->key("parallelism.replicas"),
               pool->parallelism.replicas);
  if (!fault.slowdown && !fault.down_seconds)
    fail_usage("{} has nothing happen to it; add slowdown or down_seconds", where("worker"));
  if (fault.slowdown && fault.down_seconds)
    fail_usage("{} excludes down_seconds; write two faults", where("slowdown"));
  if (fault.duration_seconds && !fault.slowdown)
    fail_usage("{} applies only to a slowdown; a loss lasts for down_seconds",
               where("duration_seconds"));
}

bool is_in_use(const Scenario& scenario, std::string_view key) {
  const Planner& planner = scenario.planner;
  const bool forecasts = planner.scales_by_throughput();
  const bool has_sla = planner.target == PlannerTarget::kSla;
  if (key == "policy") return true;
  if (!planner.is_enabled()) return false;
  if (key.starts_with("kalman_"))
    return forecasts && planner.load_predictor == LoadPredictor::kKalman;
  if (key.starts_with("prophet_"))
    return forecasts && planner.load_predictor == LoadPredictor::kProphet;
  if (key.starts_with("load_predictor") || key.starts_with("throughput_") ||
      key.starts_with("max_throughput_"))
    return forecasts;
  if (key.starts_with("load_scaling_")) return has_sla && planner.scales_by_load();
  if (key.find("fpm_") != std::string_view::npos || key == "load_min_observations") return has_sla;
  return !key.ends_with("_min_workers") || scenario.engine.hands_off();
}

void warn_of_unused_keys(Scenario& scenario) {
  std::vector<std::string> unused;
  for (const Field& field : planner_fields()) {
    std::string key = fmt::format("planner.{}", field.path);
    const Value* written = scenario.written.find_path(key);
    if (!written || is_in_use(scenario, field.path)) continue;
    if (field.default_yaml.empty() ||
        field.convert(*written, key).text != field.convert(field.default_value(), key).text)
      unused.push_back(std::move(key));
  }
  const bool is_enabled = scenario.planner.is_enabled();
  for (const Worker& worker : scenario.engine.workers)
    if (worker.startup_seconds > 0 && !is_enabled) unused.push_back(worker.key("startup_seconds"));
  if (unused.empty()) return;
  scenario.warnings.push_back(
      fmt::format("{} {} no effect {}", fmt::join(unused, ", "), unused.size() > 1 ? "have" : "has",
                  is_enabled ? "with this planner" : "unless planner.policy is enabled"));
}

void check_sla_target(const Scenario& scenario) {
  const Planner& planner = scenario.planner;
  if (!planner.enable_load_scaling && !planner.enable_throughput_scaling)
    fail_usage("{} is false, and so is enable_load_scaling; the planner needs one of them",
               scenario.where("planner.enable_throughput_scaling"));
  if (planner.enable_throughput_scaling && (!scenario.sla.ttft_ms || !scenario.sla.itl_ms))
    fail_usage(
        "{} is sla, whose throughput scaling needs evaluation.sla.ttft_ms and itl_ms, such as "
        "--set 'evaluation.sla={{ttft_ms: 1000, itl_ms: 50}}'",
        scenario.where("planner.target"));
  if (planner.enable_throughput_scaling && planner.enable_load_scaling &&
      planner.load_adjustment_interval_seconds >= planner.throughput_adjustment_interval_seconds)
    fail_usage("{} must be shorter than throughput_adjustment_interval_seconds, {:g}",
               scenario.where("planner.load_adjustment_interval_seconds"),
               planner.throughput_adjustment_interval_seconds);
  if (planner.load_min_observations > planner.max_num_fpm_samples)
    fail_usage("{} must be at most max_num_fpm_samples, {}",
               scenario.where("planner.load_min_observations"), planner.max_num_fpm_samples);
}

}  // namespace

void settle_faults(Scenario& scenario) {
  for (std::size_t i = 0; i < scenario.faults.size(); ++i)
    settle_fault(scenario, i, scenario.faults[i]);
}

void check_planner(Scenario& scenario) {
  const Planner& planner = scenario.planner;
  if (const auto side = std::lround(std::sqrt(planner.fpm_sample_bucket_size));
      side * side != planner.fpm_sample_bucket_size)
    fail_usage("{} must be a square, such as 4, 16 or 64",
               scenario.where("planner.fpm_sample_bucket_size"));
  warn_of_unused_keys(scenario);
  if (planner.is_enabled() && planner.target == PlannerTarget::kSla) check_sla_target(scenario);
}

}  // namespace servecast::config
