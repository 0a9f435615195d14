#include "report/html/request_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/distribution.h"

namespace servecast::report::html {
namespace {

/// A bin with fewer requests borrows from those before it.
constexpr std::size_t kLeastWindow = 50;

struct Measure {
  std::string_view name;
  bool (*applies)(const Request&);
  double (*value)(const Request&);
};

bool has_latency(const Request& request) { return request.has_latency(); }
bool is_completed(const Request& request) { return request.completed(); }

constexpr std::array<Measure, 5> kMeasures = {{
    {"ttft", has_latency, [](const Request& r) { return r.ttft_ms(); }},
    {"tpot", [](const Request& r) { return r.has_latency() && r.output > 1; },
     [](const Request& r) { return (r.last_token_ms - r.first_token_ms) / (r.output - 1); }},
    {"e2e", has_latency, [](const Request& r) { return r.e2e_ms(); }},
    {"input", is_completed, [](const Request& r) -> double { return r.input; }},
    {"output", is_completed, [](const Request& r) -> double { return r.output; }},
}};

void add_percentiles(std::span<const double> sorted, std::string_view name, double at_ms,
                     Series& series) {
  for (const int percentile : {50, 90, 99})
    series.mean(fmt::format("{}.p{}", name, percentile))
        .add(at_ms, sorted[percentile_index(std::ssize(sorted), percentile)]);
}

/// By arrival: of each bin, and of all so far. Gives all the values, sorted.
std::vector<double> add_measure(std::span<const Request> requests, const Measure& measure,
                                Series& series) {
  std::vector<double> by_arrival;
  std::vector<double> so_far;
  std::vector<double> window;
  for (auto request = requests.begin(); request != requests.end();) {
    const double at_ms = request->arrival_ms;
    const std::size_t bin = series.bins().of(at_ms);
    for (; request != requests.end() && series.bins().of(request->arrival_ms) == bin; ++request)
      if (measure.applies(*request)) by_arrival.push_back(measure.value(*request));
    const std::size_t added = by_arrival.size() - so_far.size();
    if (added == 0) continue;

    so_far.insert(so_far.end(), by_arrival.end() - added, by_arrival.end());
    std::ranges::sort(so_far.end() - added, so_far.end());
    if (added >= kLeastWindow) {
      window.assign(so_far.end() - added, so_far.end());
    } else {
      window.assign(by_arrival.end() - std::min(kLeastWindow, by_arrival.size()), by_arrival.end());
      std::ranges::sort(window);
    }
    std::ranges::inplace_merge(so_far, so_far.end() - added);
    add_percentiles(window, measure.name, at_ms, series);
    add_percentiles(so_far, fmt::format("{}.cumulative", measure.name), at_ms, series);
  }
  return so_far;
}

void add_flow(std::span<const Request> requests, Series& series) {
  Line& arrived = series.rate("arrived");
  Line& in_flight = series.rate("in_flight");
  Line& input = series.rate("completed_input");
  Line& output = series.rate("completed_output");
  for (const Request& request : requests) {
    const double end_ms = std::min(request.end_ms, series.bins().end_ms());
    arrived.add(request.arrival_ms, 1);
    in_flight.spread(request.arrival_ms, end_ms, (end_ms - request.arrival_ms) / 1000);
    if (request.end_ms != kNeverMs) series.rate(request.status).add(end_ms, 1);
    if (!request.completed()) continue;
    input.add(end_ms, request.input);
    output.add(end_ms, request.output);
  }
}

void add_sources(std::span<const Request> requests, Series& series) {
  Line& gpu = series.rate("source.gpu");
  Line& host = series.rate("source.host");
  Line& storage = series.rate("source.storage");
  Line& computed = series.rate("source.computed");
  Line& reuse = series.mean("reuse");
  for (const Request& request : requests) {
    if (request.admitted_ms == kNeverMs) continue;
    gpu.add(request.admitted_ms, request.reused - request.from_host);
    host.add(request.admitted_ms, request.from_host - request.from_storage);
    storage.add(request.admitted_ms, request.from_storage);
    computed.add(request.admitted_ms, request.input - request.reused);
    reuse.add(request.admitted_ms, request.reused, request.input);
  }
}

/// The turns of a conversation share their start, so only its longest prompt in flight counts.
void add_footprint(std::span<const Request> requests, Series& series) {
  struct Change {
    std::uint32_t conversation;
    Tokens tokens;  // negative at a request's end
    double at_ms;
  };
  std::vector<Change> changes;
  changes.reserve(2 * requests.size());
  for (const Request& request : requests) {
    const double end_ms = std::min(request.end_ms, series.bins().end_ms());
    if (end_ms <= request.arrival_ms || request.input == 0) continue;
    changes.push_back({request.conversation, request.input, request.arrival_ms});
    changes.push_back({request.conversation, -request.input, end_ms});
  }
  std::ranges::sort(changes, [](const Change& a, const Change& b) {
    return std::tie(a.conversation, a.at_ms) < std::tie(b.conversation, b.at_ms);
  });
  Line& footprint = series.rate("footprint");
  std::multiset<Tokens> prompts;
  double since_ms = 0;
  for (const Change& change : changes) {
    if (!prompts.empty())
      footprint.spread(since_ms, change.at_ms,
                       *prompts.rbegin() * (change.at_ms - since_ms) / 1000);
    since_ms = change.at_ms;
    if (change.tokens > 0) {
      prompts.insert(change.tokens);
    } else {
      prompts.erase(prompts.find(-change.tokens));
    }
  }
}

}  // namespace

std::vector<int> quantile_marks() {
  std::vector<int> marks;
  for (int mark = 0; mark <= 1000; mark += mark < 990 ? 10 : 1) marks.push_back(mark);
  return marks;
}

Quantiles add_request_lines(std::span<const Request> requests, Series& series) {
  Quantiles quantiles;
  for (const Measure& measure : kMeasures) {
    const std::vector<double> sorted = add_measure(requests, measure, series);
    if (sorted.empty()) continue;
    for (const int mark : quantile_marks())
      quantiles[measure.name].push_back(sorted[((sorted.size() - 1) * mark + 500) / 1000]);
  }
  add_flow(requests, series);
  add_sources(requests, series);
  add_footprint(requests, series);
  return quantiles;
}

}  // namespace servecast::report::html
