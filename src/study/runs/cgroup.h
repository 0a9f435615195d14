#pragma once

#include <optional>
#include <string>

namespace servecast::study {

/// The bytes past which the kernel kills this process's container or batch job: the least limit of
/// its cgroup and those above it. `root` stands for `/`.
std::optional<double> cgroup_memory_limit(const std::string& root = "");
/// Likewise, how many CPUs it may keep busy.
std::optional<double> cgroup_cpu_limit(const std::string& root = "");

}  // namespace servecast::study
