#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "config/scenario.h"
#include "routing/settings.h"
#include "study/plan.h"

namespace servecast::study {

struct ClassToRoute {
  std::string_view name;
  std::optional<double> ttft_ms{};  ///< of its own SLA
};

/// The queue and the deadline of requests without a class, and then of each of `classes`.
std::vector<routing::Settings::Class> route_classes(const config::Scenario& scenario,
                                                    std::span<const ClassToRoute> classes);

/// Gives the pools of a plan that is otherwise whole the routers that `scenario` asks for.
void add_routers(const config::Scenario& scenario, Plan& plan);

}  // namespace servecast::study
