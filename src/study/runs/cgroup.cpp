#include "study/runs/cgroup.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <utility>
#include <vector>

#include "config/field.h"

namespace servecast::study {

namespace {

/// The least that `limit_in(folder)` gives for this process's group of `controller` and those
/// above.
template <typename LimitIn>
std::optional<double> least_limit(const std::string& root, std::string_view controller,
                                  const LimitIn& limit_in) {
  std::optional<double> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is `0::/path` in version 2, and `4:cpu,cpuacct:/path` in version 1.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> parts = config::split(line, ':');
    if (parts.size() < 3) continue;
    const bool is_version_2 = parts[1].empty();
    if (!is_version_2 && std::ranges::count(config::split(parts[1], ','), controller) == 0)
      continue;
    // A container may see its own group at the top, whatever the path says.
    for (std::string_view path = parts[2];; path = path.substr(0, path.rfind('/'))) {
      const std::string folder = fmt::format("{}/sys/fs/cgroup/{}{}/", root, parts[1], path);
      if (const double limit = limit_in(folder, is_version_2); limit > 0)
        least = std::min(limit, least.value_or(limit));
      if (!path.starts_with('/')) break;
    }
  }
  return least;
}

/// Its first two numbers. One that is absent, or `max`, is 0.
std::pair<double, double> numbers_in(const std::string& path) {
  std::pair<double, double> numbers{};
  std::ifstream(path) >> numbers.first >> numbers.second;
  return numbers;
}

}  // namespace

std::optional<double> cgroup_memory_limit(const std::string& root) {
  return least_limit(root, "memory", [](const std::string& folder, bool is_version_2) {
    return numbers_in(folder + (is_version_2 ? "memory.max" : "memory.limit_in_bytes")).first;
  });
}

std::optional<double> cgroup_cpu_limit(const std::string& root) {
  return least_limit(root, "cpu", [](const std::string& folder, bool is_version_2) {
    auto [quota, period] = numbers_in(folder + (is_version_2 ? "cpu.max" : "cpu.cfs_quota_us"));
    if (quota <= 0) return 0.0;
    if (!is_version_2) period = numbers_in(folder + "cpu.cfs_period_us").first;
    return period > 0 ? quota / period : 0;
  });
}

}  // namespace servecast::study
