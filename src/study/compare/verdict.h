#pragma once

#include <string>
#include <vector>

#include "study/compare/comparison.h"

namespace servecast::study {

/// What a table calls each variant: its name or value if all are short, else `A`, `B`, ...
std::vector<std::string> short_names(const Comparison& comparison);

/// What the comparison comes to, in a sentence or two.
std::string verdict(const Comparison& comparison);

}  // namespace servecast::study
