#pragma once

#include <string>

#include "base/limit.h"
#include "study/search/estimate.h"

/// What a search cannot show by its candidates. Each gives a sentence, or nothing.
namespace servecast::study::search {

/// One request alone misses `limit` on every layout, so that more workers would not help.
std::string missed_when_idle(const Space& space, const Estimator& estimator, const Limit& limit);

/// Prompts share prefixes, a fleet may have several workers, and no router was chosen.
std::string unsearched_routers(const Space& space, const Estimator& estimator);

}  // namespace servecast::study::search
