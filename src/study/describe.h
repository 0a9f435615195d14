#pragma once

#include <optional>
#include <span>

#include "config/scenario.h"
#include "report/setup.h"
#include "study/pool.h"

namespace servecast::study {

/// Unset if it has no bound.
std::optional<report::Sla> describe_sla(const config::Sla& sla);

/// What results say of a resolved scenario: all but its traffic, notes and warnings.
report::Setup describe(const config::Scenario& scenario, std::span<const Pool> pools);

}  // namespace servecast::study
