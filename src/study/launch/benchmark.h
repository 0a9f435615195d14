#pragma once

#include <optional>
#include <string>

#include "config/scenario.h"
#include "study/launch/settings.h"
#include "study/launch/words.h"
#include "workload/read_trace.h"

namespace servecast::study::launch {

/// The AIPerf command that sends the scenario's traffic to `model` on this machine.
Words benchmark_command(const config::Scenario& scenario, const std::string& model,
                        const std::optional<workload::LoadedTrace>& trace, Settings& settings);

}  // namespace servecast::study::launch
