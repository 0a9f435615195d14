#pragma once

#include "report/page.h"
#include "study/compare/comparison.h"

namespace servecast::study {

/// The verdict, what went wrong, the figures with their changes, the keys that differ and how far
/// to trust it all.
void write_answer(const Comparison& comparison, report::Page& page);

}  // namespace servecast::study
