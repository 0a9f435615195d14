#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/progress.h"
#include "config/scenario.h"
#include "study/plan.h"

namespace servecast::study {

/// Plans scenarios, on any thread, and reads each trace that they name once.
class Planner {
 public:
  /// `trace_rows` are JSON Lines read in place of any trace's files.
  explicit Planner(std::optional<std::string> trace_rows = std::nullopt)
      : trace_rows_(std::move(trace_rows)) {}

  /// `look_up`, `load_trace` and `make_plan`: it stores in `scenario` what was chosen.
  Plan plan(config::Scenario& scenario, const Progress& progress = ignore_progress);
  /// Nothing if the traffic is synthetic.
  const std::optional<workload::LoadedTrace>& trace(const config::Scenario& scenario,
                                                    const Progress& progress = ignore_progress);

 private:
  struct Loaded {
    std::optional<workload::LoadedTrace> trace;
    model::Remarks remarks;
    std::exception_ptr failure;
  };
  const Loaded& load(const config::Scenario& scenario, const Progress& progress);

  std::optional<std::string> trace_rows_;
  std::mutex mutex_;
  std::map<std::string, Loaded> traces_;
};

/// Throws a run error unless a rank's cache holds more than the pool's context length.
void require_room_for_context(const Pool& pool);

}  // namespace servecast::study
