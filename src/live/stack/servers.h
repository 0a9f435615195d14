#pragma once

#include <string>
#include <vector>

#include "live/stack/layout.h"
#include "live/stack/ports.h"
#include "live/stack/state.h"

namespace servecast::live::stack {

/// The router, and then the workers. It writes the router's file of workers. Throws a usage error
/// for a bad `--worker-command`.
std::vector<Launch> plan_servers(const Options& options, const Layout& layout,
                                 const StateFolder& folder, Ports& ports);

}  // namespace servecast::live::stack
