#pragma once

#include "report/page.h"
#include "report/prediction.h"

namespace servecast::report {

/// A line on power and energy, if they are known.
void add_energy_line(Page& page, const Prediction& prediction);

/// The parts of `--detail time`, `source` and `energy` of a run that has `operators`.
void add_operator_times(Page& page, const OperatorLog& log, std::size_t most);
void add_operator_sources(Page& page, const OperatorLog& log, std::size_t most);
void add_operator_energy(Page& page, const OperatorLog& log, std::size_t most);

}  // namespace servecast::report
