#include "study/runs/planner.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "model/no_room.h"
#include "report/figures.h"
#include "study/traffic.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

/// All that decides how a trace is read.
std::string trace_key(const config::Scenario& scenario) {
  const config::Traffic& traffic = scenario.traffic;
  if (traffic.source.type != config::SourceType::kTrace) return "";
  std::string key = traffic.load.type == config::LoadType::kTraceTimestamps ? "timed" : "untimed";
  for (const std::string& path : traffic.source.paths) key += '\0' + path;
  for (const std::string_view section : {"traffic.source", "traffic.classes"})
    if (const config::Value* written = scenario.written.find_path(section))
      key += to_json(*written);
  return key;
}

}  // namespace

const Planner::Loaded& Planner::load(const config::Scenario& scenario, const Progress& progress) {
  const std::string key = trace_key(scenario);
  const std::scoped_lock lock(mutex_);
  if (!traces_.contains(key)) {
    Loaded loaded;
    try {
      if (!key.empty())
        loaded.trace = load_trace(scenario.traffic, trace_rows_, progress, loaded.remarks);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::kInterrupted) throw;
      loaded.failure = std::current_exception();
    }
    traces_.emplace(key, std::move(loaded));
  }
  const Loaded& loaded = traces_.at(key);
  if (loaded.failure) std::rethrow_exception(loaded.failure);
  return loaded;
}

const std::optional<workload::LoadedTrace>& Planner::trace(const config::Scenario& scenario,
                                                           const Progress& progress) {
  return load(scenario, progress).trace;
}

Plan Planner::plan(config::Scenario& scenario, const Progress& progress) {
  model::Remarks remarks{.warnings = scenario.warnings};
  // Names come first, so that a misspelt one does not wait for a long trace to be read.
  const Specs specs = look_up(scenario, remarks);
  const Loaded& loaded = load(scenario, progress);
  std::ranges::copy(loaded.remarks.notes, std::back_inserter(remarks.notes));
  std::ranges::copy(loaded.remarks.warnings, std::back_inserter(remarks.warnings));
  return make_plan(scenario, specs, loaded.trace, std::move(remarks));
}

void require_room_for_context(const Pool& pool) {
  Tokens context = pool.context_length;
  if (context == kNoContextLimit) context = pool.setup ? pool.setup->model.max_context : 0;
  if (pool.pool_tokens() <= context)
    model::fail_for_room(
        "a cache of {} tokens cannot hold the context of {}; lower engine.context_length",
        report::grouped(pool.pool_tokens()), report::grouped(context));
}

}  // namespace servecast::study
