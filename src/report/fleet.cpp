#include "report/fleet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "report/figures.h"

namespace servecast::report {
namespace {

using cluster::WorkerChange;
using cluster::WorkerState;
using scaling::Decision;

void add_worker_times(FaultSummary& summary, const RunRecord& record) {
  const auto add_until = [&](const WorkerChange& last, Time end) {
    const double seconds = to_ms(end - last.at) / 1000;
    if (last.state == WorkerState::kDown) summary.down_seconds += seconds;
    if (is_up(last.state) && last.slowdown > 1) summary.slowed_seconds += seconds;
  };
  std::map<std::pair<engine::Role, std::uint32_t>, WorkerChange> latest;
  for (const WorkerChange& change : record.worker_changes) {
    if (change.at > record.end) break;
    if (change.stops() && change.state == WorkerState::kDown) ++summary.losses;
    add_until(std::exchange(latest[{change.role, change.worker}], change), change.at);
  }
  for (const auto& [worker, last] : latest) add_until(last, record.end);
}

std::string describe_scaling(const Role& role, const RunRecord& record) {
  const ScalingSummary summary = summarize_scaling(role, record);
  const std::string noun =
      role.kind == Role::Kind::kAggregated ? "replica" : fmt::format("{} worker", role.name());
  std::string text = fmt::format("kept {}", counted(role.workers, noun));
  if (summary.added + summary.removed > 0)
    text = fmt::format("{} to {}, {} on average; added {}, removed {}", summary.fewest,
                       counted(summary.most, noun),
                       rounded(1000 * worker_seconds(role, record) / to_ms(record.end)),
                       grouped(summary.added), grouped(summary.removed));
  if (summary.ticks_at_budget > 0)
    text += fmt::format("; planner.max_num_gpus held it back at {}",
                        counted(summary.ticks_at_budget, "tick"));
  if (summary.ticks_held > 0)
    text += fmt::format("; held at {}, as it takes no step by load while a worker is down",
                        counted(summary.ticks_held, "tick"));
  return text;
}

}  // namespace

ScalingSummary summarize_scaling(const Role& role, const RunRecord& record) {
  ScalingSummary summary{.fewest = role.workers, .most = role.workers};
  for (const Decision& decision : record.scaling) {
    if (decision.role != role.kind) continue;
    summary.added += std::max(0, decision.to - decision.from);
    summary.removed += std::max(0, decision.from - decision.to);
    summary.fewest = std::min(summary.fewest, decision.to);
    summary.most = std::max(summary.most, decision.to);
    summary.ticks_at_budget += decision.why == Decision::Why::kBudget ? 1 : 0;
    summary.ticks_held += decision.why == Decision::Why::kNotReporting ? 1 : 0;
  }
  return summary;
}

FaultSummary summarize_faults(const RunRecord& record) {
  FaultSummary summary;
  if (record.worker_changes.empty()) return summary;
  add_worker_times(summary, record);
  std::set<workload::RequestId> interrupted;
  for (const Setback& setback : record.setbacks) {
    if (setback.kind != Setback::Kind::kRetry) continue;
    ++summary.retries;
    interrupted.insert(setback.request);
  }
  for (workload::RequestId id = 0; id < record.requests.size(); ++id) {
    if (record.requests[id].reason != workload::Reason::kWorkerLost) continue;
    ++summary.failed;
    interrupted.insert(id);
  }
  summary.interrupted = std::ssize(interrupted);
  return summary;
}

Spans find_outages(const Role& role, const RunRecord& record, Duration offset) {
  Spans outages;
  int active = role.workers;
  for (const WorkerChange& change : record.worker_changes) {
    if (change.role != role.kind) continue;
    const int before = active;
    active += (change.state == WorkerState::kActive ? 1 : 0) -
              (change.before == WorkerState::kActive ? 1 : 0);
    if (before > 0 && active == 0) outages.open(change.at + offset);
    if (before == 0 && active > 0) outages.close(change.at + offset);
  }
  return outages;
}

std::int64_t arrivals_in_outages(const Setup& setup, const RunRecord& record) {
  if (!setup.has_faults) return 0;
  const Spans first = find_outages(setup.roles.front(), record);
  const Spans last = find_outages(setup.roles.back(), record);
  return std::ranges::count_if(record.requests, [&](const RequestRecord& request) {
    const Time next = request.arrival + Duration(1);
    return request.reason == workload::Reason::kNone &&
           first.within(request.arrival, next) + last.within(request.arrival, next) > Duration{};
  });
}

void add_planner(Page& page, const Prediction& prediction) {
  const Setup& setup = prediction.setup;
  const RunRecord& record = prediction.record;
  if (setup.planner_target.empty()) return;
  if (record.scaling.empty()) {
    page.entry("Planner", "did nothing: the run ended before its first tick");
    return;
  }
  std::string text = fmt::format("target {}, {}", setup.planner_target,
                                 counted(record.scaling.size() / setup.roles.size(), "tick"));
  const auto has_forecast = [](const Decision& tick) { return tick.forecast.has_value(); };
  if (!setup.planner_predictor.empty() && std::ranges::none_of(record.scaling, has_forecast))
    text += "; the run ended before its first forecast";
  for (const Role& role : setup.roles) text += '\n' + describe_scaling(role, record);
  page.entry("Planner", text);
}

void add_faults(Page& page, const Prediction& prediction) {
  if (!prediction.setup.has_faults) return;
  const FaultSummary summary = summarize_faults(prediction.record);
  std::vector<std::string> lines;
  if (summary.slowed_seconds > 0)
    lines.push_back(
        fmt::format("workers were slowed for {} in all", time_span(1000 * summary.slowed_seconds)));
  if (summary.losses > 0 || summary.interrupted > 0)
    lines.push_back(
        fmt::format("{} lost, down for {} in all; that interrupted {}, of which {} failed",
                    counted(summary.losses, "worker"), time_span(1000 * summary.down_seconds),
                    counted(summary.interrupted, "request"), grouped(summary.failed)));
  if (const std::int64_t waiting = arrivals_in_outages(prediction.setup, prediction.record);
      waiting > 0)
    lines.push_back(fmt::format("{} came while a pool had no worker, and waited for one",
                                counted(waiting, "request")));
  if (lines.empty()) lines.emplace_back("none struck before the run ended");
  page.entry("Faults", fmt::format("{}", fmt::join(lines, "\n")));
}

}  // namespace servecast::report
