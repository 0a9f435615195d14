#pragma once

#include <vector>

#include "study/search/question.h"

namespace servecast::study::search {

/// Writes into `document` the domains of the keys that are searched unless they are given.
void add_default_domains(config::Value& document, const std::vector<config::Role>& roles,
                         bool is_by_flags);

/// Takes the planner's groups of presets out of `document`, a dimension each.
std::vector<Dimension> take_planner_presets(config::Value& document);

}  // namespace servecast::study::search
