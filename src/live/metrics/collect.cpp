#include "live/metrics/collect.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.h"
#include "live/metrics/queries.h"
#include "report/figures.h"

namespace servecast::live::metrics {
namespace {

constexpr Span kLongestSettling = std::chrono::minutes(2);
/// With fewer, no sample lies beyond the 95th percentile.
constexpr double kFewestSamples = 20;
constexpr double kLeastCoverage = 0.9;

/// The toolkit's: 1 for a cache that always hits, 500 ms to the first token and 50 ms between.
std::optional<double> score_of(std::optional<double> efficiency, std::optional<double> ttft_p95,
                               std::optional<double> itl_p95) {
  if (!efficiency || !ttft_p95 || !itl_p95) return std::nullopt;
  return 0.4 * *efficiency + 0.4 * 0.5 / std::max(*ttft_p95, 0.5) +
         0.2 * 0.05 / std::max(*itl_p95, 0.05);
}

void add_score(Collection& collection) {
  const Figure& efficiency = collection.figure("kv_efficiency");
  const Figure& ttft = collection.figure("ttft_p95");
  const Figure& itl = collection.figure("itl_p95");
  Figure score{"score", score_of(efficiency.value, ttft.value, itl.value)};
  for (std::size_t row = 0; row < collection.row_ends.size(); ++row)
    score.series.push_back(score_of(efficiency.series[row], ttft.series[row], itl.series[row]));
  collection.figures.insert(collection.figures.begin(), std::move(score));
}

/// A time by which every server has been scraped since the window's end.
Instant settled_end(const Question& question, std::vector<std::string>& problems) {
  const std::string query = oldest_scrape_query(question.matchers);
  for (Span delay(100); delay < kLongestSettling; delay += std::max(Span(100), delay / 20)) {
    std::this_thread::sleep_until(question.end + delay);
    const std::optional<double> oldest =
        question.prometheus.evaluate(query, {question.end, delay}).front();
    if (!oldest) return question.end;
    if (*oldest >= unix_seconds(question.end)) return question.end + delay;
  }
  problems.emplace_back("Some server was not scraped within two minutes of the window's end.");
  return question.end;
}

/// The last row is shorter if the step does not divide the window.
std::vector<Windows> rows_of(Instant start, Instant end, Span step) {
  const auto whole = static_cast<int>((end - start) / step);
  const Instant rest = start + whole * step;
  std::vector<Windows> rows;
  if (whole > 0) rows.push_back({start, step, whole});
  if (rest < end) rows.push_back({rest, end - rest});
  return rows;
}

/// For each formula of a percentile; empty for other fields.
Values count_samples(const Field& field, const Question& question, Span counted) {
  Values counts;
  for (const Formula& formula : field.formulas)
    if (formula.kind == Formula::Kind::kQuantile)
      counts.push_back(question.prometheus
                           .evaluate(samples_query(formula.series, question.matchers, counted),
                                     {question.start, counted})
                           .front());
  return counts;
}

Figure measure(const Field& field, const Question& question, Instant counted_end,
               const std::vector<Windows>& rows) {
  const auto evaluate = [&](const Formula& formula, const Windows& windows) {
    return question.prometheus.evaluate(query_of(formula, question.matchers, windows), windows);
  };
  const Values samples = count_samples(field, question, counted_end - question.start);
  for (std::size_t index = 0; index < field.formulas.size(); ++index) {
    // A router times only streams, which may be few of the requests that its workers time.
    if (!samples.empty() && samples[index].value_or(0) < std::ranges::max(samples).value_or(0) / 2)
      continue;
    const Formula& formula = field.formulas[index];
    const bool is_gauge =
        formula.kind == Formula::Kind::kTotal || formula.kind == Formula::Kind::kMean;
    const Span asked = question.end - question.start;
    const Span counted = is_gauge ? asked : counted_end - question.start;
    Figure figure{field.name, evaluate(formula, {question.start, counted}).front(), formula.series};
    if (!figure.value) continue;
    if (!samples.empty()) figure.samples = samples[index];
    // What the late scrape shows happened in the window, so the wait is no part of a rate.
    if (formula.kind == Formula::Kind::kRate)
      *figure.value *= std::chrono::duration<double>(counted) / asked;
    for (const Windows& windows : rows)
      for (const std::optional<double>& value : evaluate(formula, windows))
        figure.series.push_back(value);
    return figure;
  }
  return {field.name};
}

void add_doubts(const Question& question, Collection& collection) {
  const Span asked = question.end - question.start;
  const std::optional<double> coverage =
      question.prometheus
          .evaluate(coverage_query(question.matchers, asked), {question.start, asked})
          .front();
  if (coverage && *coverage < kLeastCoverage)
    collection.problems.push_back(fmt::format(
        "The data cover only {} of the window. Rates are over all of it, and means over that part.",
        report::time_span(*coverage * asked.count())));
  for (const auto& [label, name] : {std::pair("TTFT", "ttft_p95"), std::pair("ITL", "itl_p95")})
    if (const std::optional<double> samples = collection.figure(name).samples;
        samples && *samples < kFewestSamples)
      collection.problems.push_back(
          fmt::format("The samples of {} are too few for its percentiles and the score: {:.0f}.",
                      label, *samples));
}

}  // namespace

const Figure& Collection::figure(std::string_view name) const {
  const auto found = std::ranges::find(figures, name, &Figure::name);
  ensure(found != figures.end(), "the figure exists");
  return *found;
}

Collection collect(const Question& question) {
  Collection collection;
  const Instant end = question.settles ? settled_end(question, collection.problems) : question.end;
  std::vector<Windows> rows;
  if (question.step) rows = rows_of(question.start, end, *question.step);
  for (const Windows& windows : rows)
    for (int row = 1; row <= windows.count; ++row)
      collection.row_ends.push_back(windows.start + row * windows.length);
  for (const Field& field : fields())
    collection.figures.emplace_back(measure(field, question, end, rows))
        .series.resize(collection.row_ends.size());
  add_score(collection);
  add_doubts(question, collection);
  if (std::ranges::none_of(collection.figures, [](const Figure& f) { return f.value.has_value(); }))
    collection.problems.emplace_back(
        "Prometheus has no series of a router or a worker in this window; check the times, the "
        "labels and its targets.");
  return collection;
}

}  // namespace servecast::live::metrics
