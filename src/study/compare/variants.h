#pragma once

#include "study/compare/compare.h"

namespace servecast::study {

/// The variants that `inputs` describe, with their scenarios or failures, all on one traffic, and
/// the summaries of saved runs. Throws a usage error if a source cannot be read.
Comparison read_variants(const CompareInputs& inputs);

/// Of the variants that have not failed; first the keys that they all have.
std::vector<Difference> find_differences(const std::vector<Variant>& variants);

}  // namespace servecast::study
