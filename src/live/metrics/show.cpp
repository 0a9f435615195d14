#include "live/metrics/show.h"

#include <fmt/chrono.h>

#include <array>
#include <nlohmann/json.hpp>

#include "report/figures.h"
#include "report/terminal_page.h"

namespace servecast::live::metrics {
namespace {

std::string iso_time(Instant time) { return fmt::format("{:%FT%T}Z", time); }

std::string spell_seconds(double seconds) { return report::time_span(1000 * seconds); }

}  // namespace

std::string as_text(const Question& question, const Collection& collection, bool color) {
  const auto spell = [&](std::string_view name, std::string (*how)(double) = report::rounded) {
    const std::optional<double> value = collection.value(name);
    return value ? how(*value) : "n/a";
  };
  report::TerminalPage page(color);
  page.headline(fmt::format("{} from {}",
                            report::time_span((question.end - question.start).count()),
                            iso_time(question.start)));
  page.gap();
  page.row("", std::to_array<std::string>({"p50", "p95", "p99", "samples"}), {},
           report::Page::Style::kFaint);
  for (const auto& [label, stem] : {std::pair("TTFT", "ttft_p"), std::pair("ITL", "itl_p")}) {
    std::vector<std::string> cells;
    for (const int percentile : {50, 95, 99})
      cells.push_back(spell(fmt::format("{}{}", stem, percentile), spell_seconds));
    const std::optional<double> samples = collection.figure(fmt::format("{}50", stem)).samples;
    cells.push_back(fmt::format("{:.0f}", samples.value_or(0)));
    page.row(label, cells);
  }
  page.gap();
  page.entry("Throughput", fmt::format("{} requests a minute, {} output tokens a second",
                                       spell("requests_per_minute"), spell("token_throughput")));
  page.entry("Requests",
             fmt::format("{} in flight on average, {} of them without a first token",
                         spell("inflight_requests_frontend"), spell("queued_requests")));
  page.entry("KV cache", fmt::format("{} of prompt tokens were cached; requests held {} of it",
                                     spell("kv_efficiency", report::percent),
                                     spell("kv_cache_usage_percent", report::percent)));
  page.entry("Score", spell("score"));
  for (const std::string& problem : collection.problems)
    page.entry("Warning", problem, report::Page::Style::kAlert);
  return std::move(page).take();
}

std::string as_json(const Question& question, const Collection& collection) {
  using Json = nlohmann::ordered_json;
  Json answer;
  Json sources = Json::object();
  for (const Figure& figure : collection.figures) {
    answer[figure.name] = figure.value ? Json(*figure.value) : Json();
    if (!figure.source.empty()) sources[figure.name] = figure.source;
  }
  answer["start"] = unix_seconds(question.start);
  answer["end"] = unix_seconds(question.end);
  answer["collection_timestamp"] = unix_seconds(wall_now());
  answer["prometheus_url"] = question.prometheus.url.text();
  answer["sources"] = sources;
  answer["errors"] = collection.problems;
  return answer.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string as_csv(const Collection& collection) {
  std::string text = "time";
  for (const Figure& figure : collection.figures) text += ',' + figure.name;
  for (std::size_t row = 0; row < collection.row_ends.size(); ++row) {
    text += '\n' + iso_time(collection.row_ends[row]);
    for (const Figure& figure : collection.figures) {
      const std::optional<double>& value = figure.series[row];
      text += value ? fmt::format(",{}", *value) : ",";
    }
  }
  return text + '\n';
}

}  // namespace servecast::live::metrics
