#pragma once

#include "report/page.h"
#include "report/prediction.h"

namespace servecast::report {

/// The tables of `--detail`, or why one is missing.
void add_details(Page& page, const Prediction& prediction, const Details& details,
                 std::size_t most_operators);

}  // namespace servecast::report
