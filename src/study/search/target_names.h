#pragma once

#include <string>
#include <vector>

namespace servecast::study::search {

/// What `optimization.target` takes, besides statistics.
std::vector<std::string> target_names();

}  // namespace servecast::study::search
