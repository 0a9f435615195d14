// Reads a scenario's trace, and settles the keys that depend on its content.

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/input.h"
#include "study/agents.h"
#include "study/traffic.h"

namespace servecast::study {
namespace {

using config::LoadType;
using config::SourceType;

workload::StartTimes start_times(LoadType load) {
  return load == LoadType::kTraceTimestamps ? workload::StartTimes::kRequired
                                            : workload::StartTimes::kUnused;
}

workload::TraceOptions trace_options(const config::Traffic& traffic) {
  const config::Source& source = traffic.source;
  workload::TraceOptions options{.format = source.format,
                                 .time_unit = source.time_unit,
                                 .start_times = start_times(traffic.load.type),
                                 .skip_bad_rows = source.skip_bad_rows,
                                 .nested_times = source.nested_timestamp_basis};
  if (source.block_size > 0) options.block_size = source.block_size;
  for (const config::RequestClass& named : traffic.classes)
    options.classes.push_back({named.name, named.priority});
  return options;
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

void check_trace_keys(const config::Scenario& scenario, const workload::LoadedTrace& loaded) {
  if (scenario.traffic.source.nested_timestamp_basis != NestedTimes::kAuto &&
      std::ranges::count(loaded.notes.formats, TraceFormat::kWeka) == 0)
    fail_usage("{} would have no effect: it applies only to a weka trace",
               scenario.where("traffic.source.nested_timestamp_basis"));
}

void settle_trace(config::Scenario& scenario, const workload::LoadedTrace& loaded) {
  config::Source& source = scenario.traffic.source;
  check_trace_keys(scenario, loaded);
  if (loaded.notes.formats.size() == 1) source.format = loaded.notes.formats.front();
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

}  // namespace servecast::study
