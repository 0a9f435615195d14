#include "config/fields/fleet.h"

#include <array>

#include "config/cross_checks.h"
#include "config/fields/row.h"

namespace servecast::config {

template <>
Planner& slot::part_of<Planner>(const Scope& scope) {
  return scope.scenario.planner;
}
template <>
Retries& slot::part_of<Retries>(const Scope& scope) {
  return scope.scenario.retries;
}

namespace {

using namespace row;

// So that one file can be run with the planner on and off, or under several targets, a key that
// is out of use is only warned of: see `check_planner`.
constexpr Condition kHasPlanner = {
    "a planner", [](const Scope& scope) { return scope.scenario.given("planner"); }};

template <std::size_t kCount>
constexpr auto of_planner(std::array<Field, kCount> fields) {
  for (Field& field : fields) field.condition = kHasPlanner;
  return fields;
}

constexpr auto kPlanner = of_planner(std::to_array<Field>({
    choice("policy", "disabled enabled", "Whether pools grow and shrink during the run.")
        .by_default("disabled")
        .into(kAt<&Planner::policy>),
    choice("target", kPlannerTargetNames,
           "Fixed thresholds on queues and KV use, or estimates against evaluation.sla.")
        .by_default("throughput")
        .into(kAt<&Planner::target>),
    boolean("enable_throughput_scaling", "With sla, size the pools for the forecast traffic.")
        .by_default("true")
        .into(kAt<&Planner::enable_throughput_scaling>),
    boolean("enable_load_scaling", "With sla, step by the present load. Other targets always do.")
        .by_default("false")
        .into(kAt<&Planner::enable_load_scaling>),
    number("throughput_adjustment_interval_seconds", 0.1, kMaxSeconds, "Time between forecasts.")
        .by_default("180")
        .into(kAt<&Planner::throughput_adjustment_interval_seconds>),
    number("load_adjustment_interval_seconds", 0.1, kMaxSeconds,
           "Time between readings of the workers, and steps by load.")
        .by_default("5")
        .into(kAt<&Planner::load_adjustment_interval_seconds>),
    integer("max_throughput_scaling_replicas", 1, kMaxRanks,
            "Most workers that one forecast adds to a pool or takes from it.")
        .by_default("8")
        .into(kAt<&Planner::max_throughput_scaling_replicas>),
    integer("max_num_fpm_samples", 1, 10'000, "Passes kept to fit their time.")
        .by_default("64")
        .into(kAt<&Planner::max_num_fpm_samples>),
    integer("fpm_sample_bucket_size", 1, 10'000,
            "Kinds of pass that those are spread over; a square.")
        .by_default("16")
        .into(kAt<&Planner::fpm_sample_bucket_size>),
    number("load_scaling_down_sensitivity", 0, 100,
           "Percent of the SLA that one worker fewer must be expected to stay within.")
        .by_default("80")
        .into(kAt<&Planner::load_scaling_down_sensitivity>),
    integer("load_min_observations", 1, 10'000, "Passes seen before the fit is used.")
        .by_default("5")
        .into(kAt<&Planner::load_min_observations>),
    choice("load_predictor", kLoadPredictorNames,
           "How traffic is forecast. The last two run as autoregressive.")
        .by_default("arima")
        .into(kAt<&Planner::load_predictor>),
    boolean("load_predictor_log1p", "Forecast the logarithm.")
        .by_default("false")
        .into(kAt<&Planner::load_predictor_log1p>),
    integer("prophet_window_size", 1, 10'000, "Intervals that prophet looks back on.")
        .by_default("50")
        .into(kAt<&Planner::prophet_window_size>),
    positive("kalman_q_level", 1e12, "Variance by which the level drifts in an interval.")
        .by_default("1")
        .into(kAt<&Planner::kalman_q_level>),
    positive("kalman_q_trend", 1e12, "Likewise for the trend.")
        .by_default("0.1")
        .into(kAt<&Planner::kalman_q_trend>),
    positive("kalman_r", 1e12, "Variance of an observation.")
        .by_default("10")
        .into(kAt<&Planner::kalman_r>),
    integer("kalman_min_points", 1, 10'000, "Intervals seen before the filter is used.")
        .by_default("5")
        .into(kAt<&Planner::kalman_min_points>),
    integer("max_num_gpus", 1, 1e7, "Most GPUs of all the pools together.")
        .by_default("8")
        .into(kAt<&Planner::max_num_gpus>),
    integer("min_workers", 1, kMaxRanks, "Fewest workers of a pool.")
        .by_default("1")
        .into(kAt<&Planner::min_workers>),
    integer("prefill_min_workers", 1, kMaxRanks, "The same for the prefill pool alone.")
        .into(kAt<&Planner::prefill_min_workers>),
    integer("decode_min_workers", 1, kMaxRanks, "The same for the decode pool alone.")
        .into(kAt<&Planner::decode_min_workers>),
}));

constexpr auto kFault = std::to_array<Field>({
    integer("worker", 0, kMaxRanks, "Which replica, from 0.").required().into(kIn<&Fault::worker>),
    choice("role", "aggregated prefill decode", "Its pool, if there are two.")
        .into(kIn<&Fault::role>),
    number("at_seconds", 0, kMaxSeconds, "When the fault begins.")
        .by_default("0")
        .into(kIn<&Fault::at_seconds>),
    number("slowdown", 1, 1000, "Its passes take this many times as long.")
        .into(kIn<&Fault::slowdown>),
    positive("duration_seconds", kMaxSeconds, "How long a slowdown lasts. Unset, to the end.")
        .into(kIn<&Fault::duration_seconds>),
    number("down_seconds", 0, kMaxSeconds,
           "It is lost with its caches and requests, and serves again after this long.")
        .into(kIn<&Fault::down_seconds>),
});

constexpr Slot kFaults = {
    [](const Scope& scope, const Value& value) { slot::store(scope.scenario.faults, value); },
    [](const Scope& scope) { return slot::load(scope.scenario.faults); },
    [](const Scope& scope, std::size_t index) {
      return slot::item_at(scope.scenario.faults, index);
    }};

constexpr auto kFaultList = std::to_array<Field>({
    list("faults", 10'000, kFault, "Workers that slow down or are lost.").into(kFaults),
});

constexpr Condition kHasFaults = {
    "a run with faults", [](const Scope& scope) { return !scope.scenario.faults.empty(); }};

constexpr auto kRetries = std::to_array<Field>({
    integer("max_retries", 0, 1000, "How often a request whose worker is lost is sent again.")
        .by_default("3")
        .only(kHasFaults)
        .into(kAt<&Retries::max_retries>),
    boolean("resume_streams",
            "Also one that has had tokens, which goes on from them. Else it fails.")
        .by_default("true")
        .only(kHasFaults)
        .into(kAt<&Retries::resume_streams>),
});

}  // namespace

std::span<const Field> planner_fields() { return kPlanner; }
std::span<const Field> fault_fields() { return kFaultList; }
std::span<const Field> retry_fields() { return kRetries; }

}  // namespace servecast::config
