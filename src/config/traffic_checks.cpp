#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "config/cross_checks.h"
#include "config/fields/row.h"

namespace servecast::config {
namespace {

void check_source(const Scenario& scenario) {
  const Source& source = scenario.traffic.source;
  if (source.cached_prefix_tokens > source.input_tokens)
    fail_usage("{} is {}, more than the {} input_tokens",
               scenario.where("traffic.source.cached_prefix_tokens"), source.cached_prefix_tokens,
               source.input_tokens);
  if (source.images.max_pixels && source.images.min_pixels > source.images.max_pixels)
    fail_usage("{} is above max_pixels", scenario.where("traffic.source.images.min_pixels"));
  if (source.session.shared_prefix_ratio > 0 && source.session.prefix_groups == 0)
    fail_usage("{} needs prefix_groups of at least 1",
               scenario.where("traffic.source.session.shared_prefix_ratio"));
}

/// A warning and no error, as it describes the traffic and AISimulate's files have it.
void warn_of_unused_encoding(Scenario& scenario) {
  const auto is_measured = [&](const std::string& prefix) {
    return scenario.given(prefix + "host_profile") ||
           scenario.given(prefix + "frontend.measured_for");
  };
  if (scenario.traffic.source.images.encoding == "png" || is_measured("engine.workers.encoder.") ||
      is_measured(scenario.engine.workers.front().key("")))
    return;
  scenario.warnings.push_back(scenario.where("traffic.source.images.encoding") +
                              " has no effect without a measured front end");
}

void check_load(const Scenario& scenario) {
  const bool is_trace = scenario.traffic.source.type == SourceType::kTrace;
  const LoadType load = scenario.traffic.load.type;
  if (is_trace && scenario.traffic.load.has_rate())
    fail_usage("{} must be trace_timestamps or concurrency for a trace; speedup changes its rate",
               scenario.where("traffic.load.type"));
  if (!is_trace && load == LoadType::kTraceTimestamps)
    fail_usage("{} is trace_timestamps, which needs a trace source",
               scenario.where("traffic.load.type"));
}

/// Ten rounds of a closed loop; or enough arrivals for an overload to show.
double default_count(const Load& load, double load_unit) {
  const double count = load.type == LoadType::kConcurrency ? std::max(10 * load_unit, 100.0)
                                                           : std::max(300 * load_unit, 1000.0);
  return std::min(std::ceil(count), row::kMaxRequests);
}

void settle_count(Scenario& scenario, bool is_whole) {
  const Load& load = scenario.traffic.load;
  Stop& stop = scenario.traffic.stop;
  const bool has_sessions = scenario.traffic.source.type == SourceType::kSyntheticSession;
  const std::string_view unit = has_sessions ? "sessions" : "requests";
  std::optional<std::int64_t>& count = has_sessions ? stop.sessions : stop.requests;
  if (count ? stop.per_load_unit.has_value() : is_whole && !stop.per_load_unit)
    fail_usage("{0} needs exactly one of {1} and {1}_per_load_unit", scenario.where("traffic.stop"),
               unit);
  if (count) return;

  const double rate = has_sessions ? load.sessions_per_second : load.requests_per_second;
  const double load_unit =
      load.type == LoadType::kConcurrency ? static_cast<double>(load.concurrency) : rate;
  // nearbyint rounds halves to even.
  const double wanted = stop.per_load_unit
                            ? std::max(1.0, std::nearbyint(*stop.per_load_unit * load_unit))
                            : default_count(load, load_unit);
  if (wanted > row::kMaxRequests)
    fail_usage("{} comes to {:g} {}, over the limit of {:g}", scenario.where("traffic.stop"),
               wanted, unit, row::kMaxRequests);
  count = static_cast<std::int64_t>(wanted);
  stop.per_load_unit.reset();
}

}  // namespace

void settle_traffic(Scenario& scenario, bool is_whole) {
  if (is_whole && !scenario.given("traffic.source"))
    fail_usage("{} is required once there is a traffic section", scenario.where("traffic.source"));
  settle_mix(scenario);
  check_source(scenario);
  warn_of_unused_encoding(scenario);
  check_load(scenario);
  if (scenario.traffic.source.type == SourceType::kTrace) return;
  if (is_whole && !scenario.given("traffic.load"))
    fail_usage("{} is required for a synthetic source, such as {{concurrency: 10}}",
               scenario.where("traffic.load"));
  settle_count(scenario, is_whole);
}

}  // namespace servecast::config
