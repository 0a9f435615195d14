#pragma once

#include <string>
#include <vector>

#include "config/scenario.h"
#include "live/stack/options.h"

namespace servecast::live::stack {

/// How a configuration is cut into workers.
struct Layout {
  config::Scenario scenario;
  /// A worker is the whole deployment, router and all, as when it has several pools or a planner.
  /// Otherwise it is one replica.
  bool is_whole = false;
  int workers = 1;
  int ranks = 1;  ///< of a worker
  int tensor = 1;
  Tokens block_size = 0;
  std::vector<std::string> gpus{};  ///< of each worker, such as `2,3`; of stand-ins maybe none
};

/// Throws a usage error if the GPUs do not make whole workers, or for a bad configuration.
Layout lay_out(const Options& options);

}  // namespace servecast::live::stack
