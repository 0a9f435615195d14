#include <array>

#include "config/fields/router.h"
#include "config/fields/row.h"

namespace servecast::config {

template <>
ThompsonNat& slot::part_of<ThompsonNat>(const Scope& scope) {
  return scope.scenario.router.thompson_nat;
}

namespace {

using namespace row;
using Nat = ThompsonNat;

constexpr double kMost = 1e6;
constexpr Condition kNat = {"policy thompson_nat", routes_by<RouterPolicy::kThompsonNat>};

template <auto kMember>
constexpr Field key(const Field& field, std::string_view by_default) {
  return field.by_default(by_default).only(kNat).into(kAt<kMember>);
}
template <auto kMember>
constexpr Field weight(std::string_view path, std::string_view by_default, std::string_view help) {
  return key<kMember>(number(path, 0, kMost, help), by_default);
}

constexpr auto kThompsonNatFields = std::to_array<Field>({
    key<&Nat::block_size>(integer("infrastructure.block_size", 1, kMaxBlockTokens,
                                  "If given, it must be the engine's."),
                          ""),
    key<&Nat::router_type>(choice("infrastructure.router_type", "kv kv_load",
                                  "The bandit, or the lowest KV usage with no learning."),
                           "kv"),
    key<&Nat::min_workers>(
        integer("infrastructure.min_workers", 1, kMost, "Route nothing until this many are up."),
        "1"),
    weight<&Nat::affinity_base>("affinity.base", "0.3",
                                "Bonus of the worker that had the prefix last."),
    weight<&Nat::affinity_reuse_weight>("affinity.reuse_weight", "0.08",
                                        "More for each call to come."),
    weight<&Nat::affinity_iat_weight>("affinity.iat_weight", "0.2", "More if they come soon."),
    key<&Nat::sticky_load_floor>(
        number("affinity.sticky_load_floor", 0, 1, "Load scales that worker's score to no less."),
        "0.01"),
    weight<&Nat::base_ts_weight>("exploration.base_ts_weight", "0.1", "Weight of the Beta draw."),
    key<&Nat::temperature_base>(
        positive("exploration.temperature.base", kMost, "Temperature of a request with no reuse."),
        "1"),
    key<&Nat::temperature_min>(positive("exploration.temperature.min", kMost, "Its floor."),
                               "0.15"),
    key<&Nat::temperature_max>(positive("exploration.temperature.max", kMost, "Its ceiling."), "2"),
    weight<&Nat::switching_base>("switching_cost.base", "0.1", "Penalty for moving a prefix."),
    weight<&Nat::switching_reuse_penalty>("switching_cost.reuse_penalty", "0.04",
                                          "More for each call to come."),
    weight<&Nat::switching_iat_penalty>("switching_cost.iat_penalty", "0.03",
                                        "More if they come soon."),
    weight<&Nat::queue_penalty_weight>("load_balancing.queue_penalty_weight", "1.5",
                                       "Load of each request at a worker."),
    weight<&Nat::gpu_penalty_weight>("load_balancing.gpu_penalty_weight", "1", "Of its KV usage."),
    weight<&Nat::outstanding_work_weight>("load_balancing.outstanding_work_weight", "0.45",
                                          "Of the calls that its prefixes have to come."),
    weight<&Nat::job_gpu_coupling_weight>("load_balancing.job_gpu_coupling_weight", "0.4",
                                          "Of the request's size times KV usage."),
    weight<&Nat::job_queue_coupling_weight>("load_balancing.job_queue_coupling_weight", "0.2",
                                            "Of the request's size times requests."),
    key<&Nat::prefill_token_scale>(
        number("prefill.token_scale", 1, 1e9, "Uncached tokens in a unit of prefill cost."),
        "1024"),
    weight<&Nat::prefill_weight>("prefill.weight", "1", "Weight of that cost."),
    key<&Nat::lints_lambda>(number("lints.lambda", 1e-6, kMost, "Precision of the prior."), "1"),
    weight<&Nat::lints_v>("lints.v", "0.25", "Scale of the posterior's noise."),
    key<&Nat::lints_forget_rate>(
        positive("lints.forget_rate", 1, "Share of its past that an update keeps."), "0.995"),
    key<&Nat::timeout_seconds>(
        positive("feedback.timeout_seconds", kMost, "A decision waits this long for its outcome."),
        "120"),
    weight<&Nat::sweep_interval_seconds>("feedback.sweep_interval_seconds", "5",
                                         "Least time between looks for overdue ones."),
    key<&Nat::timeout_reward>(number("feedback.timeout_reward", 0, 1, "What those learn."), "0"),
    key<&Nat::latency_ema_alpha>(
        positive("feedback.latency_ema_alpha", 1, "Weight of a new latency in a baseline."), "0.2"),
    key<&Nat::traces_enabled>(
        boolean("debug.traces_enabled", "Write router_traces.jsonl to the output folder."),
        "false"),
    text("debug.trace_dir", "A folder for that file, in place of the output folder.").only(kNat),
    integer("debug.buffer_size", 1, 1e6, "Traces kept in memory between writes to that file.")
        .by_default("2000")
        .only(kNat),
});

}  // namespace

std::span<const Field> thompson_nat_fields() { return kThompsonNatFields; }

}  // namespace servecast::config
