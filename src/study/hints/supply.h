#pragma once

#include "config/scenario.h"
#include "study/plan.h"

namespace servecast::study {

/// Has the plan's clients send the hints that `router.hints` names, in place of the trace's.
void supply_hints(const config::Scenario& scenario, Plan& plan);

}  // namespace servecast::study
