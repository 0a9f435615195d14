#include "config/search.h"

#include <array>

#include "base/error.h"
#include "config/fields/row.h"
#include "config/read_fields.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr Slot kLimits = {
    [](const Scope& scope, const Value& value) {
      scope.scenario.evaluation.slo = read_limits(value);
    },
    [](const Scope& scope) { return to_value(scope.scenario.evaluation.slo); }};

constexpr Slot kPrices = {
    [](const Scope& scope, const Value& value) {
      scope.scenario.evaluation.gpu_price = read_prices(value);
    },
    [](const Scope& scope) { return to_value(scope.scenario.evaluation.gpu_price); }};

constexpr double kMaxGpus = 100'000;

constexpr auto kMetricBound = std::to_array<Field>({
    text("metric", "A statistic, written as a target is.")
        .required()
        .into(kIn<&MetricBound::metric>),
    choice("operator", "lte gte", "At most, or at least.")
        .required()
        .into(kIn<&MetricBound::comparison>),
    number("threshold", 0, kMaxMs, "In milliseconds, or tokens a second.")
        .required()
        .into(kIn<&MetricBound::threshold>),
});

constexpr auto kOptimization = std::to_array<Field>({
    text("target",
         "min_gpus, min_cost, throughput, throughput_per_gpu, throughput_per_user, goodput, "
         "goodput_per_gpu, ttft, e2e_latency, pareto, or a statistic such as request_latency.p99.")
        .into(kIn<&Search::target>),
    text("hardware", "The GPU that engine.hardware auto stands for.").into(kIn<&Search::hardware>),
    boolean("strict_sla", "Reject a candidate whose mean latencies miss evaluation.sla.")
        .by_default("false")
        .into(kIn<&Search::strict_sla>),
    integer("constraints.max_candidate_gpus", 1, kMaxGpus,
            "Most GPUs in all. Omitted it is 32; without a file, more if the load needs them.")
        .into(kIn<&Search::max_candidate_gpus>),
    integer("constraints.min_candidate_gpus", 1, kMaxGpus, "Fewest GPUs in all.")
        .by_default("1")
        .into(kIn<&Search::min_candidate_gpus>),
    positive("constraints.min_goodput_rps", 1e9,
             "For min_gpus and min_cost: fewest requests a second within evaluation.sla.")
        .into(kIn<&Search::min_goodput_rps>),
    list("constraints.metrics", 64, kMetricBound, "More bounds, for strict_sla.")
        .into(kIn<&Search::metrics>),
});

constexpr auto kOptimizer = std::to_array<Field>({
    choice("algorithm", "bayesian random exhaustive",
           "The guided search, random draws, or every candidate.")
        .by_default("bayesian")
        .into(kIn<&Search::algorithm>),
    integer("max_trials", 1, 1e9, "Most full runs. exhaustive has no cap.")
        .by_default("320")
        .into(kIn<&Search::max_trials>),
    integer("parallelism", 1, 100'000,
            "Candidates in a round, whatever the threads. Omitted it is 4 for bayesian, else 64.")
        .into(kIn<&Search::parallelism>),
    positive("candidate_timeout_seconds", kMaxSeconds, "Most wall-clock time for one run.")
        .by_default("600")
        .into(kIn<&Search::candidate_timeout_seconds>),
    integer("seed", 0, 0x1p63, "Seed of random's draws.").by_default("42").into(kIn<&Search::seed>),
});

/// A search takes these sections out before it reads a scenario.
constexpr Slot kSearchOnly = {[](const Scope& /*scope*/, const Value& value) {
  fail_usage("{}{} is for `servecast recommend`; use that command, or remove the section",
             value.place.prefix(), value.key);
}};

constexpr auto kSearchFields = std::to_array<Field>({
    anything("evaluation.slo",
             "Limits on the whole run, such as [p99_ttft<2s, mean_tpot<30ms]. "
             "A rejected request misses them.")
        .into(kLimits),
    anything("evaluation.gpu_price",
             "Dollars for one GPU for an hour: a number, or a mapping by hardware.")
        .into(kPrices),
    mapping("optimization", kOptimization, "The goal of a search.").into(kSearchOnly),
    mapping("optimizer", kOptimizer, "The method of a search.").into(kSearchOnly),
});

}  // namespace

std::span<const Field> search_fields() { return kSearchFields; }

Search read_search(const Value& document) {
  Search search;
  read_section(document, "optimization", kOptimization, &search);
  read_section(document, "optimizer", kOptimizer, &search);
  return search;
}

}  // namespace servecast::config
