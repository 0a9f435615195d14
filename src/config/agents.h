#pragma once

namespace servecast::config {

struct Scenario;

/// The `agentic_` keys of `traffic.load`.
struct Agents {};

/// They agree with one another and with the traffic. Throws a usage error.
void check_agents(const Scenario& scenario);

}  // namespace servecast::config
