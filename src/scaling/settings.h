#pragma once

#include <array>

#include "config/fleet.h"

namespace servecast::scaling {

struct Settings {
  config::Planner keys{};
  double ttft_ms = 500;
  double itl_ms = 50;
  /// Of the pool that prefills, and of any that only decodes.
  std::array<int, 2> gpus_per_worker = {1, 1};
};

}  // namespace servecast::scaling
