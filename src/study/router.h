#pragma once

#include "config/scenario.h"
#include "study/plan.h"

namespace servecast::study {

/// Gives the pools of a plan that is otherwise whole the routers that `scenario` asks for.
void add_routers(const config::Scenario& scenario, Plan& plan);

}  // namespace servecast::study
