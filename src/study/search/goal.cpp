#include "study/search/goal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/spelling.h"
#include "report/figures.h"
#include "report/limits.h"
#include "study/evaluation.h"
#include "study/search/target_names.h"

namespace servecast::study::search {
namespace {

using Kind = Goal::Kind;
using Latency = Limit::Latency;

constexpr double kTiny = 1e-12;
constexpr std::string_view kTokens = "output_throughput_tok_s";
constexpr std::string_view kGoodTokens = "goodput_output_throughput_tok_s";
constexpr std::string_view kPerUser = "mean_output_token_throughput_per_user";

struct Target {
  std::string_view name;
  std::string_view label;
  std::string_view key{};
  double Estimate::* expected = &Estimate::output_tok_s;
  Kind kind = Kind::kScore;
};

constexpr auto kTargets = std::to_array<Target>({
    {.name = "min_gpus", .label = "GPUs", .kind = Kind::kFewestGpus},
    {.name = "min_cost", .label = "dollars an hour", .kind = Kind::kLowestCost},
    {"throughput", "output tokens/s", kTokens},
    {"throughput_per_gpu", "output tokens/s per GPU", kTokens},
    {"throughput_per_user", "tokens/s per user", kPerUser, &Estimate::user_tok_s},
    {"goodput", "good tokens/s", kGoodTokens, &Estimate::good_tok_s},
    {"goodput_per_gpu", "good tokens/s per GPU", kGoodTokens, &Estimate::good_tok_s},
    {"ttft", "mean TTFT", "mean_ttft_ms", &Estimate::ttft_ms},
    {"e2e_latency", "mean end-to-end time", "mean_e2e_latency_ms", &Estimate::e2e_ms},
    {"pareto", "output tokens/s per GPU", kTokens, &Estimate::output_tok_s, Kind::kPareto},
});

/// As AIPerf names them. Its inter-token latency is a request's mean.
constexpr auto kDistributions = std::to_array<Target>({
    {"time_to_first_token", "TTFT", "ttft_ms", &Estimate::ttft_ms},
    {"request_latency", "end-to-end time", "e2e_latency_ms", &Estimate::e2e_ms},
    {"inter_token_latency", "TPOT", "tpot_ms", &Estimate::tpot_ms},
    {"output_token_throughput_per_user", "tokens/s per user", "output_token_throughput_per_user",
     &Estimate::user_tok_s},
});

struct Statistic {
  std::string key;
  std::string label;
  double Estimate::* expected;
};

std::optional<Statistic> find_statistic(std::string_view name) {
  const std::vector<std::string_view> parts = config::split(name, '.');
  if (parts.size() != 2) return std::nullopt;
  const auto* of = std::ranges::find(kDistributions, parts.front(), &Target::name);
  std::string_view which = parts.back();
  if (of == kDistributions.end() ||
      std::ranges::count(config::split("avg p50 p75 p90 p95 p99"), which) == 0)
    return std::nullopt;
  if (which == "avg") which = "mean";
  if (which == "p50") which = "median";
  return Statistic{fmt::format("{}_{}", which, of->key), fmt::format("{} {}", which, of->label),
                   of->expected};
}

std::string where(const Question& question, std::string_view key) {
  const config::Value* written = question.written.find_path(key);
  return (written ? written->place.prefix() : "").append(key);
}

bool has_sla(const config::Scenario& scenario) { return !mean_limits(scenario.sla).empty(); }

bool is_open_loop(const config::Scenario& scenario) {
  return scenario.traffic.load.type != config::LoadType::kConcurrency &&
         !scenario.traffic.agents.lanes;
}

std::string_view default_target(const Question& question, const config::Scenario& scenario) {
  const bool has_limits = !scenario.evaluation.slo.empty();
  if (!has_limits && !question.is_by_flags) {
    if (!question.written.find("optimization"))
      fail_usage(
          "{} is required: add a section such as {{target: throughput_per_gpu}}, or a limit such "
          "as --slo 'p99_ttft<2s'",
          question.written.place.prefix() + "optimization");
    return "throughput";
  }
  if (question.has_load_knob || (!has_limits && !is_open_loop(scenario)))
    return "throughput_per_gpu";
  return scenario.evaluation.gpu_price.empty() ? "min_gpus" : "min_cost";
}

/// Of a bound on a mean. Settings move a TTFT far more than they move the other latencies.
double distance_from(const Limit& limit, const Metrics& metrics) {
  if (limit.latency == Latency::kTtft) return metrics["mean_ttft_ms"] / limit.bound_ms;
  const double ms =
      metrics[limit.latency == Latency::kE2e ? "mean_e2e_latency_ms" : "mean_tpot_ms"];
  return std::pow(ms / limit.bound_ms, 4);
}

/// How many times its mean wait a queue makes the request at a percentile wait.
double tail_factor(const Limit& limit) {
  return limit.is_mean() ? 1 : -std::log(std::max(1 - (limit.percentile / 100), 1e-3));
}

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names(kTargets.size());
  std::ranges::transform(kTargets, names.begin(), &Target::name);
  return names;
}

Goal::Goal(const Question& question, const config::Scenario& scenario)
    : is_elastic_(question.is_elastic) {
  choose_target(question, scenario);
  add_constraints(question, scenario);
  const std::string about = fmt::format("{} {}", where(question, "optimization.target"), target_);
  const auto has_class_sla = [](const config::RequestClass& named) {
    return named.sla.has_value();
  };
  if (key_ == kGoodTokens && !has_sla(scenario) &&
      std::ranges::none_of(scenario.traffic.classes, has_class_sla))
    fail_usage("{} needs a bound in evaluation.sla, such as ttft_ms", about);
  if (key_ == kGoodTokens) goodput_sla_ = mean_limits(scenario.sla);
  if (kind_ == Kind::kLowestCost && scenario.evaluation.gpu_price.empty())
    fail_usage("{} needs prices; add --gpu-price", about);
  if (!sizes_fleet()) return;
  if (limits_.empty() && bounds_.empty() && !is_open_loop(scenario))
    fail_usage("{} needs a limit: --slo 'p99_ttft<2s', or a bound in evaluation.sla", about);
  if (question.has_load_knob)
    fail_usage("{} sizes a fleet for one load, so {} takes one value, and is not relative", about,
               question.knobs.front().key);
}

void Goal::choose_target(const Question& question, const config::Scenario& scenario) {
  target_ = question.search.target ? lower_case(*question.search.target)
                                   : std::string(default_target(question, scenario));
  std::ranges::replace(target_, '-', '_');
  if (const auto* known = std::ranges::find(kTargets, target_, &Target::name);
      known != kTargets.end()) {
    kind_ = known->kind;
    label_ = known->label;
    key_ = known->key;
    expected_ = known->expected;
  } else if (const std::optional<Statistic> statistic = find_statistic(target_)) {
    label_ = statistic->label;
    key_ = statistic->key;
    expected_ = statistic->expected;
  } else {
    std::vector<std::string_view> names(kTargets.size());
    std::ranges::transform(kTargets, names.begin(), &Target::name);
    fail_usage("{} must be one of {}, or a statistic such as request_latency.p99; not {}",
               where(question, "optimization.target"), fmt::join(names, ", "), printable(target_));
  }
  is_minimized_ = key_.ends_with("_ms");
  is_per_gpu_ = label_.ends_with("per GPU");
}

void Goal::add_constraints(const Question& question, const config::Scenario& scenario) {
  const config::Search& search = question.search;
  limits_ = scenario.evaluation.slo;
  least_goodput_rps_ = search.min_goodput_rps;
  must_keep_up_ = !limits_.empty() || (sizes_fleet() && !least_goodput_rps_);
  // A random search without a limit of ours is AISimulate's, which judges the traffic as it is.
  must_last_ =
      must_keep_up_ && (!limits_.empty() || search.algorithm != config::Algorithm::kRandom);
  if (search.strict_sla && !has_sla(scenario) && search.metrics.empty() && limits_.empty())
    fail_usage("{} needs a bound in evaluation.sla", where(question, "optimization.strict_sla"));
  const std::string floor = where(question, "optimization.constraints.min_goodput_rps");
  if (least_goodput_rps_ && (!sizes_fleet() || !has_sla(scenario)))
    fail_usage("{} applies only to min_gpus and min_cost, with a bound in evaluation.sla", floor);
  const double offered = scenario.traffic.load.requests_per_second;
  if (offered > 0 && scenario.traffic.load.rate_schedule.empty() && least_goodput_rps_ > offered)
    fail_usage("{} is above the {:g} requests a second that are offered", floor, offered);

  const std::string metrics = where(question, "optimization.constraints.metrics");
  if (!search.strict_sla && !sizes_fleet()) {
    if (!search.metrics.empty()) fail_usage("{} would have no effect without strict_sla", metrics);
    return;
  }
  std::ranges::copy(mean_limits(scenario.sla), std::back_inserter(limits_));
  for (const config::MetricBound& bound : search.metrics) {
    const std::optional<Statistic> statistic = find_statistic(bound.metric);
    if (!statistic)
      fail_usage("{}: {} is not a statistic such as time_to_first_token.p99", metrics,
                 printable(bound.metric));
    bounds_.push_back(
        {statistic->key, bound.comparison == config::Comparison::kAtLeast, bound.threshold});
  }
}

void Goal::check(const Outcome& outcome, Verdict& verdict) const {
  const auto weigh = [&](double strain, std::string_view category, const auto& reason) {
    verdict.strain = std::max(verdict.strain, strain);
    if (strain <= 1) return;
    if (verdict.is_feasible()) verdict.category = category;
    verdict.reason.append(verdict.reason.empty() ? "" : "; ").append(reason());
  };
  const Metrics& metrics = outcome.metrics;
  for (std::size_t i = 0; i < limits_.size(); ++i) {
    const report::Reached reached{limits_[i], outcome.reached_ms[i]};
    verdict.is_lost |= outcome.least_ms[i] > reached.limit.bound_ms;
    if (reached.limit.latency == Latency::kTpot && metrics["num_tpot_samples"] == 0) {
      weigh(kInfinity, "sla_constraint", [] { return "no request has a TPOT to bound"; });
      continue;
    }
    weigh(reached.ms / reached.limit.bound_ms, "sla_constraint",
          [&] { return reached.describe(); });
  }
  for (const Bound& bound : bounds_) {
    const double value = metrics.find(bound.key).value_or(bound.is_floor ? 0 : kInfinity);
    const double ratio = std::max(value, kTiny) / std::max(bound.threshold, kTiny);
    weigh(bound.is_floor ? 1 / ratio : ratio, "sla_constraint",
          [&] { return fmt::format("{} {:.4g} (limit {:g})", bound.key, value, bound.threshold); });
  }
  if (least_goodput_rps_) {
    const double rps = metrics["goodput_request_throughput_rps"];
    weigh(*least_goodput_rps_ / std::max(rps, kTiny), "load_constraint", [&] {
      return fmt::format("goodput {} requests/s (at least {:g})", report::rounded(rps),
                         *least_goodput_rps_);
    });
  }
  // Shedding keeps the queue short, and with no limit nothing else would see it.
  if (must_last_ && limits_.empty() && outcome.shed > 0)
    weigh(1 + outcome.shed, "load_constraint", [&] {
      return fmt::format("it sheds {} of the requests", report::percent(outcome.shed));
    });
  if (must_keep_up_ && outcome.overload > 0)
    weigh(std::max(outcome.overload, 1.001), "load_constraint", [&] {
      return fmt::format("overloaded: it sustains {} of the load",
                         report::percent(1 / std::max(outcome.overload, 1.001)));
    });
}

Verdict Goal::judge(const Outcome& outcome, double cost) const {
  const Metrics& metrics = outcome.metrics;
  if (metrics["completed_requests"] == 0)
    return {.category = "no_samples", .reason = "no request completed", .strain = kInfinity};
  Verdict verdict;
  check(outcome, verdict);
  const double gpus = metrics.mean_gpus();
  if (sizes_fleet()) {
    if (is_elastic_) cost = kind_ == Kind::kLowestCost ? metrics["dollars_per_hour"] : gpus;
    verdict.score = -cost;
    verdict.worth.first = 1 / cost;
    return verdict;
  }
  double value = metrics[key_];
  if (is_per_gpu_) value = gpus > 0 ? value / gpus : 0;
  verdict.score = is_minimized_ ? -value : value;
  verdict.worth.first = is_minimized_ ? 1 / std::max(value, kTiny) : value;
  if (kind_ == Kind::kPareto) verdict.worth.second = metrics[kPerUser];
  verdict.worth_if_met = key_ == kGoodTokens
                             ? metrics[kTokens] / (is_per_gpu_ ? std::max(gpus, kTiny) : 1)
                             : verdict.worth.first;
  verdict.distance = verdict.strain;
  for (const Limit& limit : goodput_sla_)
    verdict.distance = std::max(verdict.distance, distance_from(limit, metrics));
  return verdict;
}

Worth Goal::expected_worth(const Estimate& estimate, int gpus) const {
  if (sizes_fleet()) return {1.0 / gpus};
  const double value = estimate.*expected_ / (is_per_gpu_ ? gpus : 1);
  return {is_minimized_ ? 1 / value : value, kind_ == Kind::kPareto ? estimate.user_tok_s : 1};
}

std::optional<double> Goal::most_worth(const Estimate& estimate, const Demand& demand,
                                       int gpus) const {
  if (is_elastic_ || kind_ != Kind::kScore || (key_ != kTokens && key_ != kGoodTokens))
    return std::nullopt;
  return estimate.most_rps * demand.output_tokens / (is_per_gpu_ ? gpus : 1);
}

double Goal::expected_strain(const Estimator& estimator, const Point& point,
                             const Estimate& estimate) const {
  double strain = must_keep_up_ ? estimate.utilization : 0;
  if (least_goodput_rps_) {
    const double rps = estimate.good_tok_s / estimator.demand(point).output_tokens;
    strain = std::max(strain, *least_goodput_rps_ / std::max(rps, kTiny));
  }
  for (const Limit& limit : limits_) {
    double ms = estimate.tpot_ms;
    if (limit.latency == Latency::kE2e) ms = estimate.e2e_ms;
    if (limit.latency == Latency::kTtft)
      ms = std::max(estimator.idle_ttft_ms(point, limit.percentile),
                    estimate.ttft_ms - estimate.queue_ms) +
           (estimate.queue_ms * (estimate.utilization > 0 ? tail_factor(limit) : 1));
    if (limit.latency == Latency::kTtft && limit.percentile >= 95)
      ms = std::max(ms, estimate.opening_ms);
    strain = std::max(strain, ms / limit.bound_ms);
  }
  // Of fleets that one limit strains alike, the less busy is the likelier to hold.
  return strain + (0.05 * estimate.utilization);
}

bool Goal::rules_out(const Estimator& estimator, const Point& point,
                     const Estimate& estimate) const {
  const bool is_too_small =
      (must_keep_up_ && estimate.is_swamped) || least_goodput_rps_ > estimate.most_rps;
  if (is_too_small && !is_elastic_) return true;
  return std::ranges::any_of(limits_, [&](const Limit& limit) {
    if (limit.latency == Latency::kTpot) return estimate.least_tpot_ms > limit.bound_ms;
    return limit.latency != Latency::kItl &&
           0.85 * estimator.idle_ttft_ms(point, limit.percentile) > limit.bound_ms;
  });
}

double Front::lead(Worth worth, Worth over) const {
  const double first = worth.first / std::max(over.first, kTiny);
  return has_two_axes_ ? std::max(first, worth.second / std::max(over.second, kTiny)) : first;
}

double Front::lead(Worth worth) const {
  if (members_.empty()) return 2 + (worth.first * worth.second);
  double least = kInfinity;
  for (const Worth member : members_) least = std::min(least, lead(worth, member));
  return least;
}

void Front::add(Worth worth) {
  if (lead(worth) <= 1) return;
  std::erase_if(members_, [&](Worth member) {
    return member.first <= worth.first && member.second <= worth.second;
  });
  members_.push_back(worth);
}

}  // namespace servecast::study::search
