#include "study/profile/profile_files.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/load.h"
#include "io/text_file.h"
#include "model/load.h"
#include "model/memory.h"
#include "study/hints/trie.h"
#include "study/traffic.h"

namespace servecast::study {
namespace {

config::Scenario scenario_of(const ProfileRequest& request, model::Remarks& remarks) {
  for (const std::string& setting : request.overrides)
    if (!setting.starts_with("traffic.source.") || setting.starts_with("traffic.source.images"))
      fail_usage(
          "--set {}: profile takes only the keys of traffic.source that say how to read a "
          "trace, such as traffic.source.block_size=16",
          printable(setting));
  // A closed loop takes rows with or without times.
  std::vector<config::FlagValue> flags = request.flags;
  flags.push_back({"concurrency", "1"});
  // A scenario must name an engine, though none is looked up here.
  config::Scenario scenario = config::load_scenario({.text = "engine: {model: any, hardware: any}",
                                                     .flags = std::move(flags),
                                                     .overrides = request.overrides});
  remarks.warnings = std::move(scenario.warnings);
  return scenario;
}

ProfileOptions options_of(const ProfileRequest& request, model::Remarks& remarks) {
  if (!request.model) return {request.block_size};
  model::Setup setup;
  setup.model = model::load_model(*request.model, "", remarks);
  model::set_precision(setup, {});
  return {request.block_size, model::cache_geometry(setup.model, {}).bytes_per_token(),
          setup.model.name};
}

void write_hints(const workload::LoadedTrace& trace, const config::Source& source,
                 const std::string& path) {
  write_trie(learn_trie(trace.graph ? calls_of(*trace.graph) : calls_of(*trace.trace)),
             std::filesystem::path(source.paths.front()).stem(), path);
}

}  // namespace

TraceProfile profile_files(const ProfileRequest& request, const Progress& progress) {
  model::Remarks remarks;
  const config::Scenario scenario = scenario_of(request, remarks);
  const ProfileOptions options = options_of(request, remarks);
  const std::string hints_path = io::expand_home(request.hints_out.value_or(""));
  if (request.hints_out) check_trie_destination(hints_path);
  const auto trace = load_trace(scenario.traffic, std::nullopt, progress, remarks);
  if (!trace) fail_usage("profile reads a trace; leave traffic.source.type as it is");
  check_trace_keys(scenario, *trace);
  const std::string& doubt = trace->notes.doubt_of_unit;
  if (!doubt.empty() && std::ranges::count(remarks.warnings, doubt) == 0)
    remarks.warnings.push_back(doubt);
  if (trace->trace && !trace->trace->has_timestamps && !trace->notes.time_unit.empty() &&
      trace->notes.formats.front() != TraceFormat::kAppliedCompute)
    remarks.warnings.emplace_back("some rows have no timestamp, so arrivals are not described");
  TraceProfile profile = profile_trace(*trace, options, progress);
  profile.notes.warnings = std::move(remarks.warnings);
  if (request.hints_out) write_hints(*trace, scenario.traffic.source, hints_path);
  return profile;
}

}  // namespace servecast::study
