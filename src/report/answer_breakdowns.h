#pragma once

#include <string>

#include "report/page.h"
#include "report/prediction.h"

/// The answer's results by class of request and by cache tier.
namespace servecast::report {

/// A table, if there are classes.
void add_classes(Page& page, const Prediction& prediction);
void add_cache_reuse(Page& page, const Prediction& prediction);

/// `TTFT 500 ms and TPOT 30 ms`
std::string describe_sla(const Sla& sla);

}  // namespace servecast::report
