#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "live/stack/options.h"
#include "live/stack/state.h"

namespace servecast::live::stack {

enum class Health : std::uint8_t { kReady, kUnready, kEnded };

struct Standing {
  Part part;
  Health health;
};

/// Checks everything, starts it, and returns once it is ready; the router comes first. It goes on
/// without monitoring, and without all workers but one. Otherwise it stops what it has started, and
/// throws.
std::vector<Standing> bring_up(const Options& options, StateFolder& folder);

std::vector<Standing> look_at(const StateFolder& folder);

struct Teardown {
  bool keeps_monitoring = false;
  bool clears_metrics = false;
  Duration grace = std::chrono::seconds(35);  ///< a little more than servers drain for
};

/// Gives whether anything ran.
bool take_down(const Teardown& teardown, StateFolder& folder);

}  // namespace servecast::live::stack
