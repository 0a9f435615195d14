#pragma once

#include "study/search/recommend.h"

/// Which of the candidates that miss are worth showing. Of near ties each takes the cheapest, and
/// gives null if there is none.
namespace servecast::study {

/// Of all candidates, or of those of one `kind`.
const Candidate* nearest_miss(const Recommendation& recommendation,
                              const ModeOnHardware* kind = nullptr);

/// Of the fleets that are cheaper than the best.
const Candidate* next_smaller(const Recommendation& recommendation);

}  // namespace servecast::study
