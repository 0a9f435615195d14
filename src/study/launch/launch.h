#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/progress.h"
#include "config/load.h"
#include "config/scenario.h"
#include "study/plan.h"

namespace servecast::study {

enum class LaunchTarget : std::uint8_t {
  kScript,  ///< for bash, with the scenario's own engine
  kCompose,
  kDynamo,
};

struct Launch {
  /// Its opening comment has the AIPerf command, the warnings and the settings that it lacks.
  std::string file;
  std::vector<std::string> keys;  ///< those that the file and the AIPerf command express
};

/// What starts the deployment that `predict` would simulate. Throws as `predict` does, and a usage
/// error if the target cannot run it.
Launch write_launch(config::Scenario scenario, LaunchTarget target,
                    const Progress& progress = ignore_progress);

/// A shell command that starts one worker, for each role; empty if no engine can run the scenario.
/// `scenario` is as `make_plan` left it.
std::string launch_commands(const config::Scenario& scenario, const Plan& plan);

/// Before a change of engine: opens the keys at which a file has its own engine's defaults, as a
/// resolved YAML does, and warns.
void forget_engine_defaults(config::Document& document);

}  // namespace servecast::study
