#pragma once

#include <string>

#include "study/search/goal.h"

/// What `engine.context_length` does to a search. Each gives a sentence, or nothing.
namespace servecast::study::search {

/// So many prompts exceed it that no fleet holds the limits.
std::string over_context(const Space& space, const Goal& goal, const Estimator& estimator);

/// A worker that costs less than `best_cost` was left out for a context that the user did not
/// choose and the traffic does not need.
std::string barred_by_context(const Space& space, const Goal& goal, double best_cost,
                              Planner& planner);

}  // namespace servecast::study::search
