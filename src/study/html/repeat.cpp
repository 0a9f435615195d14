#include "study/html/repeat.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "base/spelling.h"
#include "report/html/charts.h"
#include "study/captures.h"
#include "study/saved_run.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;
using report::html::Charts;

bool is_figure(const Value& entry) {
  constexpr std::array<std::string_view, 4> kOthers = {
      "wall_time_ms", "processed_tokens_per_s", "processed_output_tokens_per_s", "format_version"};
  return (entry.kind == Value::Kind::kInteger || entry.kind == Value::Kind::kNumber) &&
         std::ranges::count(kOthers, entry.key) == 0;
}

}  // namespace

Value summary_of(const report::Prediction& prediction) {
  std::string line;
  report::write_summary_line(prediction, {}, [&](std::string_view text) { line += text; });
  return read_summary_line(line);
}

std::string figures_json(const Value& summary) {
  Value figures = Value::map();
  for (const Value& entry : summary.items)
    if (is_figure(entry)) figures.items.push_back(entry);
  return to_json(figures);
}

std::optional<std::string> disagreement(const Value& saved, const Value& repeated) {
  for (const Value& before : saved.items) {
    const Value* now = repeated.find(before.key);
    if (!is_figure(before) || now == nullptr) continue;
    // Sums may round differently in another build.
    if (!is_figure(*now) || std::abs(now->number - before.number) > 1e-9 * std::abs(before.number))
      return fmt::format("{} was {} and is now {}", printable(before.key), before.describe(),
                         now->describe());
  }
  return std::nullopt;
}

std::string chart_run(const Plan& plan, const report::Prediction& prediction,
                      std::size_t most_requests, const Progress& progress) {
  std::int64_t ranks = 0;
  for (const report::Role& role : plan.setup.roles)
    ranks += std::int64_t{role.workers} * role.ranks_per_worker;
  Charts charts(report::html::requests_of(prediction));
  capture(plan,
          {.samples = charts.sink(Charts::Stream::kSamples),
           .lifecycle = charts.sink(Charts::Stream::kLifecycle),
           .sample_interval_ms = charts.sample_interval_ms(ranks)},
          {[&](std::string_view, double done) { progress("charting", done); }});
  return charts.phases_json(most_requests);
}

}  // namespace servecast::study
