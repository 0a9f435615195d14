#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/page.h"
#include "study/search/recommend.h"

namespace servecast::study {

/// The first sentence of the answer.
std::string verdict(const Recommendation& recommendation);

/// All but the launch commands, which must not be wrapped.
void write_answer(const Recommendation& recommendation, report::Page& page);

/// Why none was selected, as the message of an error.
std::string why_nothing(const Recommendation& recommendation);

/// The best, or else the one that came nearest; null if none ran.
const Candidate* featured(const Recommendation& recommendation);

/// Those of the search, and of the featured candidate's run.
std::vector<std::string> warnings(const Recommendation& recommendation);

/// How many candidates had no full run, by the reason.
std::vector<std::pair<std::string, double>> ruled_out(const Coverage& coverage);

}  // namespace servecast::study
