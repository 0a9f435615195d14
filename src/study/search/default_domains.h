#pragma once

#include <vector>

#include "study/search/question.h"

namespace servecast::study::search {

/// Writes into `document` the domains of the keys that are searched unless they are given.
void add_default_domains(config::Value& document, const std::vector<config::Role>& roles,
                         bool is_by_flags);

}  // namespace servecast::study::search
