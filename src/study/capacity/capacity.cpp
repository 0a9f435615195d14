#include "study/capacity/capacity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/error.h"
#include "config/scalar.h"
#include "report/figures.h"
#include "report/limits.h"
#include "study/evaluation.h"
#include "study/runs/lasting.h"

namespace servecast::study {
namespace {

using config::LoadType;
using config::Value;

constexpr int kMostDoublings = 24;
constexpr int kMostHalvings = 10;
/// The loads of the curve, over the capacity.
constexpr std::array kCurve = {0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 1.1, 1.25};

std::pair<LoadAxis, double> load_of(const config::Traffic& traffic) {
  const config::Load& load = traffic.load;
  if (const std::optional<std::int64_t>& lanes = traffic.agents.lanes)
    return {{"traffic.load.agentic_lanes", "lanes", true}, static_cast<double>(*lanes)};
  if (load.type == LoadType::kConcurrency)
    return {{"traffic.load.concurrency", "at a time", true}, static_cast<double>(load.concurrency)};
  if (load.type == LoadType::kTraceTimestamps)
    return {{"traffic.load.speedup", "times the trace's pace"}, load.speedup};
  std::string per_second = "/s";
  if (!load.rate_schedule.empty())
    per_second +=
        fmt::format(" as the base rate (the peak is {:g} times that)",
                    std::ranges::max(load.rate_schedule, {}, &config::RatePoint::factor).factor);
  if (traffic.stop.sessions)
    return {{"traffic.load.sessions_per_second", "sessions" + per_second},
            load.sessions_per_second};
  return {{"traffic.load.requests_per_second", "requests" + per_second}, load.requests_per_second};
}

std::string miss_of(const Outcome& outcome, std::span<const Limit> limits) {
  if (outcome.status != Outcome::Status::kDone) return outcome.error;
  if (outcome.metrics["completed_requests"] == 0) return "no request completes";
  std::vector<std::string> misses;
  for (std::size_t i = 0; i < limits.size(); ++i)
    if (const report::Reached reached{limits[i], outcome.reached_ms[i]}; !reached.holds())
      misses.push_back(reached.describe());
  if (outcome.overload > 0) misses.emplace_back("overloaded");
  // Shedding keeps the queue short, and with no limit nothing else would see it.
  if (limits.empty() && outcome.shed > 0)
    misses.push_back(fmt::format("it sheds {} of the requests", report::percent(outcome.shed)));
  return fmt::to_string(fmt::join(misses, "; "));
}

/// Whether it misses for requests that are too long, as it would at any load.
bool is_lost_to_lengths(const Outcome& outcome, const config::Scenario& scenario) {
  const Metrics& metrics = outcome.metrics;
  return metrics["rejected_requests"] > 0 && outcome.shed == 0 && scenario.faults.empty() &&
         (metrics["completed_requests"] == 0 ||
          std::ranges::any_of(outcome.reached_ms, [](double ms) { return std::isinf(ms); }));
}

/// One deployment at many loads.
class Sweep {
 public:
  /// `scenario` is as `make_plan` left it.
  Sweep(const config::Scenario& scenario, std::span<const Limit> limits, Runner& runner)
      : scenario_(scenario), limits_(limits.begin(), limits.end()), runner_(runner) {
    std::tie(axis_, start_) = load_of(scenario.traffic);
  }

  const LoadAxis& axis() const { return axis_; }
  double start() const { return start_; }
  const std::map<double, LoadPoint>& points() const { return points_; }

  /// Loads are whole, or have three digits, so that they can be typed again.
  double rounded(double load) const {
    if (axis_.is_closed) return std::max(std::round(load), 1.0);
    return config::parse_decimal(fmt::format("{:.3g}", load)).value_or(load);
  }

  config::Scenario scenario_at(double load) const {
    config::Document document{.root = scenario_.written, .warnings = scenario_.warnings};
    document.root.set_path(axis_.key, axis_.is_closed ? Value::of_integer(std::llround(load))
                                                      : Value::of_number(load));
    config::Scenario scenario = config::read_scenario(std::move(document));
    scenario.warnings = scenario_.warnings;
    return scenario;
  }

  void run(const std::vector<double>& loads) {
    std::vector<Job> jobs;
    std::vector<LoadPoint*> awaited;
    for (const double load : loads) {
      const auto [entry, is_new] = points_.try_emplace(load, LoadPoint{load});
      if (!is_new) continue;
      try {
        jobs.push_back({.scenario = scenario_at(load), .limits = limits_});
        awaited.push_back(&entry->second);
      } catch (const Error& error) {
        entry->second.miss = error.what();
      }
    }
    std::vector<Outcome> outcomes;
    runner_.run(jobs, outcomes);
    for (std::size_t i = 0; i < awaited.size(); ++i) {
      require_memory(awaited[i]->load, outcomes[i]);
      awaited[i]->miss = miss_of(outcomes[i], limits_);
      awaited[i]->outcome = std::move(outcomes[i]);
    }
  }

  bool holds(double load) {
    run({load});
    return points_.at(load).holds();
  }

  /// Whether it holds, and still does if the traffic goes on.
  bool lasts(double load) {
    if (!holds(load)) return false;
    LoadPoint& point = points_.at(load);
    if (point.lasting) return true;
    const Outcome& lasting = point.lasting.emplace(
        run_lasting({.scenario = scenario_at(load), .limits = limits_}, point.outcome, runner_));
    require_memory(load, lasting);
    if (lasting.status != Outcome::Status::kDone) return true;
    if (const std::string miss = miss_of(lasting, limits_); !miss.empty())
      point.miss = describe_lasting(lasting, miss);
    return point.holds();
  }

  /// Raises `low`, which holds, by `step` and then by ever more. Gives a load that does not hold.
  std::optional<double> climb(double& low, double step) {
    double most_served = 0;
    for (int doubling = 0, in_vain = 0; doubling < kMostDoublings && in_vain < 3; ++doubling) {
      const double load = std::max(rounded(low * step), axis_.is_closed ? low + 1 : 0);
      if (!holds(load)) return load;
      const double served = points_.at(load).outcome.metrics["request_throughput_rps"];
      in_vain = step >= 2 && served < 1.02 * most_served ? in_vain + 1 : 0;
      most_served = std::max(most_served, served);
      low = load;
      step = std::min(step * step, 2.0);
    }
    return std::nullopt;
  }

  /// Lowers `high`, which does not hold. Gives a load that does.
  std::optional<double> descend(double& high) {
    for (int halving = 0; halving < kMostHalvings || axis_.is_closed; ++halving) {
      const double load = rounded(axis_.is_closed ? std::floor(high / 2) : high / 2);
      if (load == high || is_lost_to_lengths(points_.at(high).outcome, scenario_)) break;
      if (holds(load)) return load;
      high = load;
    }
    return std::nullopt;
  }

  void bisect(double& low, double& high, double tolerance,
              bool (Sweep::*passes)(double) = &Sweep::holds) {
    while (high > low * tolerance) {
      const double middle = rounded(std::sqrt(low * high));
      if (middle <= low || middle >= high) return;
      ((this->*passes)(middle) ? low : high) = middle;
    }
  }

  /// Lowers `low`, which holds, to a load that lasts, but not below `floor`. False if none does.
  bool step_back(double& low, double& high, double tolerance, double floor) {
    for (double step = 1.04; !lasts(low); step = std::min(step * step, 2.0)) {
      high = low;
      if (low <= floor || is_lost_to_lengths(points_.at(low).outcome, scenario_)) return false;
      low = std::max(rounded(low / std::max(step, lasting_overload(low))), floor);
    }
    bisect(low, high, tolerance, &Sweep::lasts);
    // A slight overload hides even in the longer run, but the rate sustained just above shows it.
    const double sustained = std::max(rounded(high / lasting_overload(high)), floor);
    if (sustained < low && lasts(sustained)) low = sustained;
    std::erase_if(points_, [&](const auto& at) { return at.first > low && at.second.holds(); });
    return true;
  }

  /// Throws a run error if a run at `load` broke off.
  void require_whole_runs(double load) const {
    const LoadPoint& point = points_.at(load);
    for (const Outcome& outcome : {point.outcome, point.lasting.value_or(Outcome{})})
      if (broke_off(outcome)) fail_run("at {}, {}", axis_.describe(load), outcome.error);
  }

 private:
  /// This machine's limit must not pass for the deployment's.
  void require_memory(double load, const Outcome& outcome) const {
    if (outcome.status == Outcome::Status::kOutOfMemory)
      throw Error(Error::Kind::kResources,
                  fmt::format("at {}, {}", axis_.describe(load), outcome.error));
  }

  double lasting_overload(double load) const {
    const std::optional<Outcome>& lasting = points_.at(load).lasting;
    return lasting ? std::max(lasting->overload, 1.0) : 1;
  }

  const config::Scenario& scenario_;
  std::vector<Limit> limits_;
  Runner& runner_;
  LoadAxis axis_;
  double start_ = 0;
  std::map<double, LoadPoint> points_;
};

/// Synthetic traffic with no load given is asked for its rate.
config::Scenario read_deployment(const config::Inputs& inputs) {
  config::Document document = config::load_document(inputs);
  const bool has_load = document.root.find_path("traffic.load") != nullptr;
  document.traffic_is_whole &= has_load;
  config::Scenario scenario = config::read_scenario(document);
  if (has_load || scenario.traffic.source.type == config::SourceType::kTrace) return scenario;
  document.root.set_path("traffic.load.type", Value::of_text("poisson"));
  document.root.set_path(scenario.traffic.stop.sessions ? "traffic.load.sessions_per_second"
                                                        : "traffic.load.requests_per_second",
                         Value::of_number(1));
  return config::read_scenario(std::move(document));
}

/// The highest load that holds, if any does.
std::optional<double> search(Sweep& sweep, bool& is_unbounded) {
  double low = sweep.start();
  double high = low;
  if (sweep.holds(low)) {
    const std::optional<double> missing = sweep.climb(low, 2);
    is_unbounded = !missing;
    high = missing.value_or(low);
  } else if (const std::optional<double> holding = sweep.descend(high)) {
    low = *holding;
  } else {
    return std::nullopt;
  }
  sweep.bisect(low, high, 1.01);
  if (is_unbounded && sweep.lasts(low)) return low;
  is_unbounded = false;
  const double floor = sweep.rounded(std::min(low, sweep.start()) / (1 << kMostHalvings));
  if (!sweep.step_back(low, high, 1.01, floor)) return std::nullopt;
  std::vector<double> curve;
  curve.reserve(kCurve.size());
  for (const double share : kCurve) curve.push_back(sweep.rounded(share * low));
  sweep.run(curve);
  for (const double load : curve)
    if (load > low) sweep.lasts(load);
  return low;
}

}  // namespace

std::string LoadAxis::describe(double load) const {
  return fmt::format("{} {}", load < 1000 ? fmt::format("{:g}", load) : report::rounded(load),
                     unit);
}

Capacity find_capacity(const config::Inputs& inputs, RunnerOptions options) {
  config::Scenario scenario = read_deployment(inputs);
  Runner runner(with_cpu_limit(std::move(options), scenario.written));
  runner.planner().plan(scenario, runner.options().progress);
  Capacity capacity{.limits = scenario.evaluation.slo};
  if (capacity.limits.empty()) capacity.limits = mean_limits(scenario.sla);
  Sweep sweep(scenario, capacity.limits, runner);
  capacity.axis = sweep.axis();
  if (capacity.limits.empty() && capacity.axis.is_closed)
    fail_usage("a closed loop always keeps up, so give it a limit, such as --slo 'p99_ttft<2s'");

  const std::optional<double> highest = search(sweep, capacity.is_unbounded);
  for (const auto& [load, point] : sweep.points()) {
    if (load == highest) capacity.highest = capacity.points.size();
    capacity.points.push_back(point);
  }
  const LoadPoint& shown = capacity.points[capacity.highest.value_or(0)];
  if (shown.outcome.status != Outcome::Status::kDone) fail_run("{}", shown.miss);
  capacity.scenario = sweep.scenario_at(shown.load);
  capacity.setup = runner.planner().plan(capacity.scenario).setup;
  return capacity;
}

Headroom find_headroom(const config::Scenario& scenario, std::span<const Limit> limits,
                       Runner& runner) {
  Sweep sweep(scenario, limits, runner);
  double low = sweep.start();
  const std::optional<double> missing = sweep.climb(low, 1.2);
  if (!missing && sweep.lasts(low)) {
    sweep.require_whole_runs(low);
    return {.sentence = fmt::format("It still holds at {}; this traffic cannot show its limit.",
                                    sweep.axis().describe(low))};
  }
  double high = missing.value_or(low);
  sweep.bisect(low, high, 1.05);
  sweep.step_back(low, high, 1.05, sweep.start());
  for (const double load : {low, high}) sweep.require_whole_runs(load);
  const double factor = low / sweep.start();
  const std::string beyond =
      fmt::format("At {}: {}.", sweep.axis().describe(high), sweep.points().at(high).miss);
  if (factor == 1) return {factor, "Next to none. " + beyond};
  const std::string more = factor < 2 ? fmt::format("{:.0f}% more load", 100 * (factor - 1))
                                      : fmt::format("{} times the load", report::rounded(factor));
  // A trace's pace is already such a factor.
  if (factor >= 2 && sweep.start() == 1 && scenario.traffic.load.type == LoadType::kTraceTimestamps)
    return {factor, fmt::format("Up to {}. {}", sweep.axis().describe(low), beyond)};
  return {factor, fmt::format("{}, to {}. {}", more, sweep.axis().describe(low), beyond)};
}

}  // namespace servecast::study
