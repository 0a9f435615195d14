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
  if (traffic.stop.sessions)
    return {{"traffic.load.sessions_per_second", "sessions/s"}, load.sessions_per_second};
  return {{"traffic.load.requests_per_second", "requests/s"}, load.requests_per_second};
}

std::string miss_of(const Outcome& outcome, std::span<const Limit> limits) {
  if (outcome.status != Outcome::Status::kDone) return outcome.error;
  if (outcome.metrics["completed_requests"] == 0) return "no request completes";
  std::vector<std::string> misses;
  for (std::size_t i = 0; i < limits.size(); ++i)
    if (const report::Reached reached{limits[i], outcome.reached_ms[i]}; !reached.holds())
      misses.push_back(reached.describe());
  if (outcome.overload > 0) misses.emplace_back("overloaded");
  return fmt::to_string(fmt::join(misses, "; "));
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
      awaited[i]->miss = miss_of(outcomes[i], limits_);
      awaited[i]->outcome = std::move(outcomes[i]);
    }
  }

  bool holds(double load) {
    run({load});
    return points_.at(load).holds();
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
      if (load == high) break;
      if (holds(load)) return load;
      high = load;
    }
    return std::nullopt;
  }

  void bisect(double& low, double& high, double tolerance) {
    while (high > low * tolerance) {
      const double middle = rounded(std::sqrt(low * high));
      if (middle <= low || middle >= high) return;
      (holds(middle) ? low : high) = middle;
    }
  }

 private:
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
  if (is_unbounded) return low;
  std::vector<double> curve;
  curve.reserve(kCurve.size());
  for (const double share : kCurve) curve.push_back(sweep.rounded(share * low));
  sweep.run(curve);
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
  std::optional<double> high = sweep.climb(low, 1.2);
  if (!high)
    return {.sentence = fmt::format("It still holds at {}; this traffic cannot show its limit.",
                                    sweep.axis().describe(low))};
  sweep.bisect(low, *high, 1.05);
  const double factor = low / sweep.start();
  const std::string beyond =
      fmt::format("At {}: {}.", sweep.axis().describe(*high), sweep.points().at(*high).miss);
  if (factor == 1) return {factor, "Next to none. " + beyond};
  return {factor, fmt::format("{:.0f}% more load, to {}. {}", 100 * (factor - 1),
                              sweep.axis().describe(low), beyond)};
}

}  // namespace servecast::study
