#pragma once

#include <string>

#include "io/output_folder.h"
#include "study/search/recommend.h"

namespace servecast::study {

/// Of what `recommendation.json` adds to AISimulate's `schema_version`.
inline constexpr int kRecommendationFormatVersion = 1;

std::string recommendation_json(const Recommendation& recommendation);
/// The line of `--format json`. `folder` is where the files were saved; empty if they were not.
std::string ranking_json(const Recommendation& recommendation, const std::string& folder);

/// Writes and publishes `recommendation.json`, `recommendation.csv` and `recommendations/`;
/// `with_page`, `report.html` too.
void save(const Recommendation& recommendation, io::OutputFolder& folder, bool with_page);

}  // namespace servecast::study
