#pragma once

#include "config/scenario.h"
#include "study/plan.h"

/// Each adds what changes the workers during a run to a plan that has its pools.
namespace servecast::study {

void add_faults(const config::Scenario& scenario, Plan& plan);
void add_planner(const config::Scenario& scenario, Plan& plan);

}  // namespace servecast::study
