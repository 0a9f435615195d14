#pragma once

#include "base/progress.h"
#include "config/load.h"
#include "fuzz/bundle.h"

namespace servecast::fuzz {

/// Of the parts `run.yaml` and `server-command`, and the lines of `flags` (`NAME VALUE`) and `set`.
config::Inputs inputs_of(const Bundle& bundle);

/// Stops long work with an `Error`, as Ctrl-C would.
Progress impatient();

/// Plans the run and, if it is small, simulates its start and writes the results.
void run_briefly(const config::Inputs& inputs);

}  // namespace servecast::fuzz
