#include "study/runs/results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "report/figures.h"
#include "report/limits.h"

namespace servecast::study {

using config::Value;

std::vector<std::string> warnings_of(const Outcome& outcome) {
  if (outcome.summary.empty()) return {};
  return nlohmann::json::parse(outcome.summary).value("warnings", std::vector<std::string>{});
}

Value to_value(const Metrics& metrics) {
  Value mapping = Value::map();
  mapping.items.reserve(metrics.values.size() + 2);
  for (const auto& [key, number] : metrics.values)
    mapping.items.push_back({.kind = Value::Kind::kNumber, .number = number, .key = key});
  return mapping;
}

Value to_value(std::span<const double> numbers) {
  Value list = Value::list();
  for (const double number : numbers) list.items.push_back(Value::of_number(number));
  return list;
}

Value to_value(std::span<const Limit> limits) {
  Value list = Value::list();
  for (const Limit& limit : limits) {
    Value& entry = list.items.emplace_back(Value::map());
    entry.set("bound_ms", Value::of_number(limit.bound_ms));
    entry.set("limit", Value::of_text(limit.text()));
    entry.set("name", Value::of_text(limit.name()));
  }
  return list;
}

std::string describe_reached(const Outcome& outcome, std::span<const Limit> limits) {
  std::vector<std::string> texts;
  texts.reserve(limits.size());
  for (std::size_t i = 0; i < outcome.reached_ms.size(); ++i)
    texts.push_back(report::Reached{limits[i], outcome.reached_ms[i]}.describe());
  return fmt::to_string(fmt::join(texts, ", "));
}

std::string describe_cost(const Outcome& outcome) {
  const Metrics& metrics = outcome.metrics;
  if (!metrics.find("dollars_per_hour")) return "";
  return report::Cost{metrics["dollars_per_hour"], metrics["dollars_per_million_tokens"],
                      metrics["dollars_per_million_output_tokens"]}
      .describe();
}

std::string describe_trust(const report::Trust& trust) {
  if (!trust.factors) return trust.sentence;
  const auto& [ttft, tpot] = *trust.factors;
  return fmt::format(
      "{} In 80% of measurements, mean TTFT was {:.2f} to {:.2f} times the estimate, and mean TPOT "
      "{:.2f} to {:.2f}.",
      trust.sentence, ttft.low, ttft.high, tpot.low, tpot.high);
}

void add_latencies(report::Page& page, const Outcome& outcome) {
  const std::array<std::string, 5> titles = {"mean", "median", "p90", "p99", "max"};
  page.row("", titles, "", report::Page::Style::kFaint);
  for (const auto& [label, name] :
       {std::pair{"TTFT", "ttft"}, {"TPOT", "tpot"}, {"End to end", "e2e_latency"}}) {
    if (outcome.metrics[fmt::format("num_{}_samples", name)] == 0) continue;
    std::vector<std::string> cells;
    cells.reserve(titles.size());
    for (const std::string& title : titles)
      cells.push_back(report::time_span(outcome.metrics[fmt::format("{}_{}_ms", title, name)]));
    page.row(label, cells);
  }
}

}  // namespace servecast::study
