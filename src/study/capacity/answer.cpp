#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/figures.h"
#include "study/capacity/capacity.h"
#include "study/html/pages.h"
#include "study/runs/lasting.h"
#include "study/runs/results.h"
#include "study/save.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;
using Style = report::Page::Style;

const LoadPoint& shown_point(const Capacity& capacity) {
  return capacity.points[capacity.highest.value_or(0)];
}

std::string layout(const report::Setup& setup) {
  std::vector<std::string> pools;
  pools.reserve(setup.roles.size());
  for (const report::Role& role : setup.roles)
    pools.push_back(setup.roles.size() > 1
                        ? fmt::format("{} {} x {}", role.workers, role.name(), role.layout)
                        : fmt::format("{} x {}", role.workers, role.layout));
  return fmt::format("{} on {}, {}", fmt::join(pools, " + "), setup.hardware, setup.backend);
}

std::vector<std::string> warnings(const Capacity& capacity) {
  const LoadPoint& shown = shown_point(capacity);
  std::vector<std::string> all = warnings_of(shown.outcome);
  if (shown.lasting)
    if (std::string doubt = doubt_of(shown.outcome, *shown.lasting); !doubt.empty())
      all.push_back(std::move(doubt));
  for (std::size_t i = 0; i < capacity.points.size() && capacity.highest; ++i) {
    const LoadPoint& point = capacity.points[i];
    if (point.holds() == (i <= *capacity.highest) || broke_off(point.outcome)) continue;
    all.push_back(fmt::format("Latency does not rise evenly with load: it {} at {}.",
                              point.holds() ? "holds again" : "also misses",
                              capacity.axis.describe(point.load)));
    break;
  }
  const auto broken = std::ranges::find_if(capacity.points, broke_off, &LoadPoint::outcome);
  if (broken != capacity.points.end())
    all.push_back(fmt::format("The run at {} failed, so that load may hold too: {}.",
                              capacity.axis.describe(broken->load), broken->miss));
  return all;
}

void add_curve(const Capacity& capacity, report::Page& page) {
  const std::array<std::string, 5> titles = {"requests/s", "mean TTFT", "p99 TTFT", "mean TPOT",
                                             "p99 TPOT"};
  page.row("Load", titles, "", Style::kFaint);
  const double highest = shown_point(capacity).load;
  double last = 0;
  for (std::size_t i = 0; i < capacity.points.size(); ++i) {
    const LoadPoint& point = capacity.points[i];
    const Metrics& metrics = point.outcome.metrics;
    const bool is_edge = capacity.highest && (i == *capacity.highest || i == *capacity.highest + 1);
    // The bisection's points crowd around the answer.
    const bool is_crowded = point.load < 1.08 * last || std::abs(point.load / highest - 1) < 0.08;
    const bool is_far = capacity.highest && !capacity.is_unbounded && point.load < 0.09 * highest;
    if (metrics["completed_requests"] == 0 || (!is_edge && i > 0 && is_crowded) || is_far) continue;
    last = point.load;
    const std::array cells = {
        report::rounded(metrics["request_throughput_rps"]),
        report::time_span(metrics["mean_ttft_ms"]), report::time_span(metrics["p99_ttft_ms"]),
        report::time_span(metrics["mean_tpot_ms"]), report::time_span(metrics["p99_tpot_ms"])};
    std::string_view remark = point.outcome.overload > 0 ? "overloaded" : "misses";
    if (point.lasting) remark = "does not last";
    if (point.holds()) remark = i == capacity.highest ? "capacity" : "";
    page.row(fmt::format("{:g}", point.load), cells, remark);
  }
}

Value document_of(const Capacity& capacity) {
  const report::Setup& setup = capacity.setup;
  Value json = Value::map();
  json.set("format_version", Value::of_integer(kCapacityFormatVersion));
  json.set("verdict", Value::of_text(verdict(capacity)));
  json.set("capacity", capacity.highest ? Value::of_number(shown_point(capacity).load) : Value{});
  json.set("unbounded", Value::of_bool(capacity.is_unbounded));
  json.set("load_key", Value::of_text(capacity.axis.key));
  json.set("load_unit", Value::of_text(capacity.axis.unit));
  json.set("slo", to_value(std::span(capacity.limits)));
  json.set("model", Value::of_text(setup.model));
  json.set("layout", Value::of_text(layout(setup)));
  json.set("used_gpus", Value::of_integer(setup.total_gpus()));
  json.set("traffic", Value::of_text(setup.traffic));
  json.set("timing", Value::of_text(describe_trust(setup.trust)));
  json.set("warnings", list_of(warnings(capacity)));
  Value& points = json.set("points", Value::list());
  for (const LoadPoint& point : capacity.points) {
    Value& entry = points.items.emplace_back(Value::map());
    entry.set("load", Value::of_number(point.load));
    entry.set("holds", Value::of_bool(point.holds()));
    entry.set("reason", point.holds() ? Value{} : Value::of_text(point.miss));
    entry.set("slo_reached_ms", to_value(point.outcome.reached_ms));
    entry.set("metrics", to_value(point.outcome.metrics));
  }
  return json;
}

}  // namespace

std::string verdict(const Capacity& capacity) {
  const LoadPoint& point = shown_point(capacity);
  const std::string load = capacity.axis.describe(point.load);
  if (!capacity.highest)
    return fmt::format("No load holds the limits. Even at {}: {}.", load, point.miss);
  const std::string gpus =
      capacity.scenario.planner.is_enabled()
          ? report::rounded(point.outcome.metrics.mean_gpus()) + " GPUs on average"
          : report::counted(capacity.setup.total_gpus(), "GPU");
  if (capacity.is_unbounded)
    return fmt::format(
        "Still holds at {} on {}, and serves no more with more. To find a limit, {}.", load, gpus,
        capacity.axis.is_closed ? "bound the TTFT" : "send more requests");
  if (capacity.limits.empty()) return fmt::format("Keeps up with at most {} on {}.", load, gpus);
  return fmt::format("Holds up to {} on {}: {}.", load, gpus,
                     describe_reached(point.outcome, capacity.limits));
}

void write_answer(const Capacity& capacity, report::Page& page) {
  page.headline(verdict(capacity), capacity.highest ? Style::kStrong : Style::kAlert);
  page.gap();
  page.list("Warnings", warnings(capacity), Style::kAlert);
  page.gap();
  add_curve(capacity, page);
  page.gap();
  const report::Setup& setup = capacity.setup;
  if (capacity.highest) {
    const Outcome& outcome = shown_point(capacity).outcome;
    if (const std::size_t next = *capacity.highest + 1; next < capacity.points.size())
      page.entry("Beyond it",
                 fmt::format("At {}: {}.", capacity.axis.describe(capacity.points[next].load),
                             capacity.points[next].miss));
    const double tokens = outcome.metrics["output_throughput_tok_s"];
    page.entry("Throughput", fmt::format("{} output tokens/s ({} per GPU)", report::rounded(tokens),
                                         report::rounded(tokens / outcome.metrics.mean_gpus())));
    if (const std::string cost = describe_cost(outcome); !cost.empty()) page.entry("Cost", cost);
  }
  page.entry("Timing", describe_trust(setup.trust));
  page.entry("Deployment", fmt::format("{} as {}", setup.model, layout(setup)));
  page.entry("Traffic", setup.traffic);
  page.list("Notes", setup.notes);
}

std::string capacity_json(const Capacity& capacity, bool indented) {
  return to_json(document_of(capacity), indented) + '\n';
}

void save(const Capacity& capacity, io::OutputFolder& folder, bool with_page) {
  folder.append("capacity.json", capacity_json(capacity));
  folder.append("resolved.yaml", config::resolved_yaml(capacity.scenario));
  if (with_page)
    write_document(capacity_page(document_of(capacity)), result_file(folder, "report.html"));
  folder.publish();
}

}  // namespace servecast::study
