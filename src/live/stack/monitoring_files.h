#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace servecast::live::stack {

/// The name and text of each file of monitoring/ that a stack needs.
std::vector<std::pair<std::string_view, std::string_view>> monitoring_files();

}  // namespace servecast::live::stack
