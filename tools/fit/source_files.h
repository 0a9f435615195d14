#pragma once

#include <string>

#include "fit/evaluation.h"

namespace servecast::fit {

// Each of these rewrites the generated part of a file or two of the source tree.

void write_constants(const timing::Constants& constants);
void write_intervals(const Evaluation& evaluation);
void write_accuracy_tables(const std::string& tables);

/// Benchmarks whose "measurements" are our own predictions, so that a review sees them move.
inline constexpr const char* kPinnedFolder = SERVECAST_SOURCE "/tests/fit/pinned";
void write_pinned_predictions(const timing::Constants& constants);

void write_estimator_tables(const std::string& tables);

}  // namespace servecast::fit
