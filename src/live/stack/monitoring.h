#pragma once

#include <span>
#include <vector>

#include "live/stack/options.h"
#include "live/stack/ports.h"
#include "live/stack/state.h"

namespace servecast::live::stack {

/// Prometheus and Grafana, where they are installed and not among `running`. It writes their
/// configuration.
std::vector<Launch> plan_monitoring(const Options& options, std::span<const Part> running,
                                    const StateFolder& folder, Ports& ports);

/// Has Prometheus scrape the router and the workers among `parts`.
void write_targets(std::span<const Part> parts, const StateFolder& folder);

void clear_stored_metrics(const StateFolder& folder);

}  // namespace servecast::live::stack
