#pragma once

#include "base/progress.h"
#include "config/scenario.h"

namespace servecast::study {

/// `progress`, which also throws an `Error` of kind `kResources` once this process holds more
/// memory than `execution.resources` allows. So a run ends with a message, not by the kernel's
/// hand.
Progress within_memory(const config::Scenario& scenario, Progress progress);

}  // namespace servecast::study
