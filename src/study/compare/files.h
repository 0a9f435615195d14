#pragma once

#include <string>

#include "base/progress.h"
#include "io/output_folder.h"
#include "study/compare/comparison.h"

namespace servecast::study {

inline constexpr int kComparisonFormatVersion = 1;

/// `comparison.json`, or the same on one line.
std::string comparison_json(const Comparison& comparison, bool indented);
/// `comparison.csv`: a row for each variant.
std::string comparison_csv(const Comparison& comparison);

/// Writes and publishes both, or neither.
void save(const Comparison& comparison, io::OutputFolder& folder);

bool holds_comparison(const std::string& folder);
/// What `save` wrote, with the saved figures. Variants whose models and traces are still there get
/// their plans. Throws a usage error if the folder is damaged or of a newer release.
Comparison open_comparison(const std::string& folder, const Progress& progress = ignore_progress);

}  // namespace servecast::study
