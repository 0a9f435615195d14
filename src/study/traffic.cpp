#include "study/traffic.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/input.h"
#include "study/agents.h"
#include "study/mix.h"
#include "workload/agents/graph.h"

namespace servecast::study {
namespace {

using config::LoadType;
using config::SourceType;

workload::TimeUnit time_unit(config::TimeUnit unit) {
  switch (unit) {
    case config::TimeUnit::kSeconds:
      return workload::TimeUnit::kSeconds;
    case config::TimeUnit::kMilliseconds:
      return workload::TimeUnit::kMilliseconds;
    case config::TimeUnit::kMicroseconds:
      return workload::TimeUnit::kMicroseconds;
    case config::TimeUnit::kNanoseconds:
      break;
  }
  return workload::TimeUnit::kNanoseconds;
}

workload::StartTimes start_times(LoadType load) {
  return load == LoadType::kTraceTimestamps ? workload::StartTimes::kRequired
                                            : workload::StartTimes::kUnused;
}

// The two layers list these alike.
static_assert(static_cast<int>(config::TraceFormat::kTable) ==
              static_cast<int>(workload::TraceFormat::kTable));
static_assert(static_cast<int>(config::NestedTimes::kRelative) ==
              static_cast<int>(workload::NestedTimes::kRelative));

workload::TraceOptions trace_options(const config::Traffic& traffic) {
  const config::Source& source = traffic.source;
  workload::TraceOptions options{
      .format = static_cast<workload::TraceFormat>(source.format),
      .start_times = start_times(traffic.load.type),
      .skip_bad_rows = source.skip_bad_rows,
      .nested_times = static_cast<workload::NestedTimes>(source.nested_timestamp_basis)};
  if (source.block_size > 0) options.block_size = source.block_size;
  if (source.time_unit) options.time_unit = time_unit(*source.time_unit);
  for (const config::RequestClass& named : traffic.classes)
    options.classes.push_back({named.name, named.priority});
  return options;
}

std::int64_t longest_in(const workload::AgentGraph& graph) {
  Tokens longest = 0;
  for (const workload::AgentGraph::Node& node : graph.nodes)
    longest = std::max(longest, node.input_tokens + node.output_tokens);
  return longest;
}

std::int64_t longest_in(const workload::Trace& trace) {
  std::int64_t longest = 0;
  for (const workload::Trace::Session& session : trace.sessions) {
    std::int64_t length = 0;
    for (const auto& turn :
         std::span(trace.turns).subspan(session.first_turn, session.turn_count)) {
      length = (trace.turns_are_deltas ? length : 0) + turn.input_tokens + turn.output_tokens;
      longest = std::max(longest, length);
    }
  }
  return longest;
}

double sessions_per_second(const config::Traffic& traffic) {
  return traffic.source.type == SourceType::kSyntheticSession ? traffic.load.sessions_per_second
                                                              : traffic.load.requests_per_second;
}

workload::Load make_load(const config::Traffic& traffic) {
  const config::Load& load = traffic.load;
  if (load.type == LoadType::kPoisson)
    return workload::Poisson{sessions_per_second(traffic), static_cast<std::uint64_t>(load.seed)};
  if (load.type == LoadType::kGamma)
    return workload::Gamma{sessions_per_second(traffic), load.cv,
                           static_cast<std::uint64_t>(load.seed)};
  if (load.type == LoadType::kConstantRate)
    return workload::ConstantRate{sessions_per_second(traffic)};
  if (load.type == LoadType::kTraceTimestamps) return workload::TraceTimestamps{load.speedup};
  return workload::Concurrency{load.concurrency};
}

std::vector<workload::RatePoint> rate_schedule(const config::Load& load) {
  std::vector<workload::RatePoint> points;
  points.reserve(load.rate_schedule.size());
  for (const config::RatePoint& point : load.rate_schedule)
    points.push_back({point.at_seconds * 1000, point.factor});
  return points;
}

std::string describe_source(const config::Traffic& traffic) {
  if (traffic.source.type == SourceType::kSyntheticSession)
    return fmt::format("{} chats of {} turns, each adding {}",
                       fmt::group_digits(traffic.stop.sessions.value_or(0)),
                       traffic.source.session.turns, describe_lengths(traffic, " and"));
  const std::int64_t requests = traffic.stop.requests.value_or(0);
  return fmt::format("{} request{}, {}", fmt::group_digits(requests), requests == 1 ? "" : "s",
                     describe_lengths(traffic, ","));
}

std::string describe_rate(const config::Traffic& traffic) {
  const std::vector<config::RatePoint>& schedule = traffic.load.rate_schedule;
  const double rate = sessions_per_second(traffic);
  if (schedule.empty()) return fmt::format("{:g} a second", rate);
  const auto [least, most] = std::ranges::minmax(schedule, {}, &config::RatePoint::factor);
  return fmt::format("{:g} to {:g} a second", rate * least.factor, rate * most.factor);
}

std::string describe_load(const config::Traffic& traffic) {
  const config::Load& load = traffic.load;
  if (load.type == LoadType::kPoisson) return describe_rate(traffic) + " at random";
  if (load.type == LoadType::kGamma)
    return fmt::format("{} with gamma gaps of CV {:g}", describe_rate(traffic), load.cv);
  if (load.type == LoadType::kConstantRate) return describe_rate(traffic) + ", evenly spaced";
  if (load.type == LoadType::kTraceTimestamps)
    return load.speedup == 1 ? "as recorded" : fmt::format("at {:g} times the pace", load.speedup);
  return fmt::format("{} at a time", fmt::group_digits(load.concurrency));
}

}  // namespace

std::optional<workload::LoadedTrace> load_trace(const config::Traffic& traffic,
                                                std::optional<std::string> rows,
                                                const Progress& progress, model::Remarks& remarks) {
  if (traffic.source.type != SourceType::kTrace) return std::nullopt;
  std::vector<io::Input> inputs;
  inputs.reserve(traffic.source.paths.size());
  for (const std::string& path : traffic.source.paths) inputs.push_back({.name = path});
  if (rows) {
    inputs.resize(1);
    inputs.front().text = std::move(rows);
  }
  workload::LoadedTrace loaded =
      workload::read_trace(std::move(inputs), trace_options(traffic), progress);
  const std::vector<std::string>& warnings = loaded.notes.warnings;
  remarks.warnings.insert(remarks.warnings.end(), warnings.begin(), warnings.end());

  return loaded;
}

void settle_trace(config::Scenario& scenario, const workload::LoadedTrace& loaded) {
  config::Source& source = scenario.traffic.source;
  const std::vector<workload::TraceFormat>& formats = loaded.notes.formats;
  if (source.nested_timestamp_basis != config::NestedTimes::kAuto &&
      std::ranges::count(formats, workload::TraceFormat::kWeka) == 0)
    fail_usage("{} would have no effect: it applies only to a weka trace",
               scenario.where("traffic.source.nested_timestamp_basis"));
  if (formats.size() == 1) source.format = static_cast<config::TraceFormat>(formats.front());
  if (!loaded.graph) refuse_agent_keys(scenario.traffic);
  if (source.block_size == 0)
    source.block_size = loaded.graph ? loaded.graph->origin.block_size : loaded.notes.block_size;
  // Without ids any size gives the same requests.
  if (source.block_size == 0) source.block_size = 512;

  config::Load& load = scenario.traffic.load;
  if (load.type != LoadType::kTraceTimestamps || !loaded.trace || loaded.trace->has_timestamps)
    return;
  for (const std::string_view key : {"traffic.load.type", "traffic.load.speedup"})
    if (scenario.given(key))
      fail_usage("{} asks for the trace's times, but it has none; give a concurrency instead",
                 scenario.where(key));
  load.type = LoadType::kConcurrency;
}

void warn_of_absent_ranks(const config::Engine& engine, const workload::LoadedTrace& loaded,
                          model::Remarks& remarks) {
  int ranks = 0;
  for (const config::Worker& worker : engine.workers)
    ranks = std::max<int>(ranks, worker.parallelism.attention_data);
  if (loaded.notes.highest_dp_rank >= ranks)
    remarks.warnings.push_back(fmt::format(
        "the trace asks for DP rank {}, but a worker has {}; ranks are taken modulo that number",
        loaded.notes.highest_dp_rank, ranks));
}

std::int64_t longest_request(const config::Traffic& traffic,
                             const std::optional<workload::LoadedTrace>& loaded) {
  if (loaded) return loaded->graph ? longest_in(*loaded->graph) : longest_in(*loaded->trace);
  const config::Source& source = traffic.source;
  const workload::Mix mix = make_mix(traffic);
  Tokens longest = mix.classes.empty() ? source.mean_input() + source.mean_output() : 0;
  for (const workload::Mix::Class& kind : mix.classes)
    longest = std::max(longest, kind.input.max + kind.output.max);
  return std::int64_t{longest} *
         (source.type == SourceType::kSyntheticSession ? source.session.turns : 1);
}

workload::Traffic make_traffic(const config::Traffic& traffic,
                               const std::optional<workload::LoadedTrace>& loaded,
                               Tokens engine_block_size) {
  const config::Source& source = traffic.source;
  if (loaded && loaded->graph)
    return {make_agent_traffic(traffic, loaded->graph), make_load(traffic)};
  if (loaded) return {loaded->trace, make_load(traffic)};
  if (source.type == SourceType::kSyntheticSession)
    return {workload::SyntheticSessions{.new_input_tokens = source.new_input_tokens_per_turn,
                                        .output_tokens = source.output_tokens_per_turn,
                                        .turns = source.session.turns,
                                        .shared_prefix_ratio = source.session.shared_prefix_ratio,
                                        .prefix_groups = source.session.prefix_groups,
                                        .engine_block_size = engine_block_size,
                                        .inter_turn_delay_ms = source.session.inter_turn_delay_ms,
                                        .count = traffic.stop.sessions.value_or(0),
                                        .mix = make_mix(traffic)},
            make_load(traffic), rate_schedule(traffic.load)};
  return {workload::SyntheticRequests{.input_tokens = source.input_tokens,
                                      .output_tokens = source.output_tokens,
                                      .cached_prefix_tokens = source.cached_prefix_tokens,
                                      .count = traffic.stop.requests.value_or(0),
                                      .mix = make_mix(traffic)},
          make_load(traffic), rate_schedule(traffic.load)};
}

std::string describe_traffic(const config::Traffic& traffic,
                             const std::optional<workload::LoadedTrace>& loaded) {
  if (!loaded) return describe_source(traffic) + ", " + describe_load(traffic);
  return workload::describe(loaded->notes) + "; " +
         (loaded->graph ? describe_agent_load(traffic, *loaded->graph)
                        : "replayed " + describe_load(traffic));
}

std::vector<report::RequestClass> describe_classes(
    const config::Traffic& traffic, const std::optional<workload::LoadedTrace>& loaded) {
  std::vector<report::RequestClass> classes;
  if (loaded) {
    for (const std::string& name : loaded->notes.classes) classes.push_back({name});
  } else {
    for (const config::RequestClass& named : traffic.classes) classes.push_back({named.name});
  }
  for (const config::RequestClass& named : traffic.classes) {
    const auto found = std::ranges::find(classes, named.name, &report::RequestClass::name);
    if (found != classes.end() && named.sla)
      found->sla = report::Sla{named.sla->ttft_ms, named.sla->itl_ms, named.sla->e2e_ms};
  }
  return classes;
}

std::string describe_images(const config::Images& images, Tokens tokens) {
  return fmt::format("; {} image{} of {} x {} add{} {} tokens to each prompt", images.count,
                     images.count == 1 ? "" : "s", images.width, images.height,
                     images.count == 1 ? "s" : "", fmt::group_digits(tokens));
}

}  // namespace servecast::study
