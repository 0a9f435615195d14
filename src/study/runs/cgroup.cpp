#include "study/runs/cgroup.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <vector>

#include "config/field.h"

namespace servecast::study {

std::optional<double> cgroup_memory_limit(const std::string& root) {
  std::optional<double> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is `0::/path` in version 2, and `4:memory:/path` in version 1.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> parts = config::split(line, ':');
    if (parts.size() < 3 || (!parts[1].empty() && parts[1] != "memory")) continue;
    const char* name = parts[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    // A container may see its own group at the top, whatever the path says.
    for (std::string_view path = parts[2];; path = path.substr(0, path.rfind('/'))) {
      std::ifstream file(fmt::format("{}/sys/fs/cgroup/{}{}/{}", root, parts[1], path, name));
      if (double bytes = 0; file >> bytes) least = std::min(bytes, least.value_or(bytes));
      if (!path.starts_with('/')) break;
    }
  }
  return least;
}

}  // namespace servecast::study
