#pragma once

#include <string>

#include "report/explain/explanation.h"
#include "report/page.h"

namespace servecast::report {

/// One sentence: which latency matters most, and its first cause.
std::string verdict(const Explanation& explanation);

/// The causes, when and where, and the remedies; nothing unless `prediction` is explained.
void add_explanation(Page& page, const Prediction& prediction);

}  // namespace servecast::report
