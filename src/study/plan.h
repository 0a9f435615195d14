#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cluster/deployment.h"
#include "config/scenario.h"
#include "model/load.h"
#include "report/setup.h"
#include "study/look_up.h"
#include "study/pool.h"
#include "workload/read_trace.h"
#include "workload/traffic.h"

namespace servecast::study {

struct Calibration;

/// A run with nothing left open, ready to be simulated any number of times, on any thread.
struct Plan {
  report::Setup setup;
  std::vector<Pool> pools;
  cluster::Deployment deployment;
  workload::Traffic traffic;
  Tokens image_tokens = 0;  ///< added to each prompt
  Time cap = kNever;
  timing::FrontEnd front_end{};
  std::shared_ptr<const Calibration> calibration{};  ///< if one was applied
};

/// Sizes the pools of `scenario`, and stores in it what was chosen, so that its resolved YAML
/// repeats the run. `specs` are from `look_up` and `trace` is from `load_trace`; `remarks` has what
/// those said. Throws if the deployment cannot be built.
Plan make_plan(config::Scenario& scenario, const Specs& specs,
               const std::optional<workload::LoadedTrace>& trace, model::Remarks remarks);

}  // namespace servecast::study
