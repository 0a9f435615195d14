#pragma once

#include <vector>

#include "config/search.h"
#include "config/value.h"
#include "study/search/question.h"

/// Dynamo's named settings of the planner, as dimensions of a search.
namespace servecast::study::search {

/// Whether there is a planner that some candidate enables.
bool may_scale(const config::Value& document);

/// Takes the `preset` keys out of such a document, and gives its planner the search's SLA target
/// and bound on GPUs unless it has its own. Throws a usage error.
std::vector<Dimension> take_planner_presets(config::Value& document, const config::Search& search);

/// Whether a planner with the keys so far in `document` would read those of `presets`.
bool has_effect(const Dimension& presets, const config::Value& document);

}  // namespace servecast::study::search
