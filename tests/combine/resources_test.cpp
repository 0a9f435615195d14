#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "combine/keys.h"
#include "study/runs/cgroup.h"
#include "study/runs/memory_budget.h"
#include "study/runs/runner.h"

namespace servecast::combine {
namespace {

TEST(Resources, CpuLimitSetsTheThreads) {
  EXPECT_EQ(study::with_cpu_limit({}, yaml("execution: {resources: {cpu_limit: 1}}")).threads, 1);
  EXPECT_EQ(study::with_cpu_limit({}, yaml("execution: {resources: {cpu_limit: auto}}")).threads,
            0);
}

TEST(Resources, EachMemoryKeyCanStopARun) {
  const std::vector<char> held(520'000'000, 1);  // a smaller process is never stopped by a reserve
  const auto stops = [](const char* key, const char* value) {
    config::Scenario scenario{.written = Value::map()};
    Value resources = yaml("{reserve_memory_gb: 0, available_memory_fraction: 1}");
    resources.set(key, yaml(value));
    scenario.written.set_path("execution.resources", resources);
    const Progress progress = study::within_memory(scenario, ignore_progress);
    std::this_thread::sleep_for(std::chrono::milliseconds(60));  // until it next looks
    try {
      progress("simulating", 0);
    } catch (const Error& error) {
      return error.kind() == Error::Kind::kResources;
    }
    return false;
  };
  EXPECT_FALSE(stops("memory_limit_gb", "auto"));
  EXPECT_TRUE(stops("memory_limit_gb", "0.3"));
  EXPECT_TRUE(stops("reserve_memory_gb", "1000000"));
  EXPECT_TRUE(stops("reserve_memory_fraction", "1"));
  EXPECT_TRUE(stops("available_memory_fraction", "0.00001"));
  EXPECT_EQ(held.back(), 1);
}

TEST(Resources, AContainersLimitIsTheLeastOfItsGroups) {
  const std::string root = ::testing::TempDir() + "servecast-cgroups";
  std::filesystem::remove_all(root);
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  };
  write("/proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  write("/sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
  EXPECT_EQ(study::cgroup_memory_limit(root), std::nullopt);
  write("/sys/fs/cgroup/slurm/job_7/memory.max", "4000000000\n");
  write("/sys/fs/cgroup/slurm/memory.max", "9000000000\n");
  EXPECT_EQ(study::cgroup_memory_limit(root), 4e9);
  write("/sys/fs/cgroup/slurm/job_7/cpu.max", "max 100000\n");
  EXPECT_EQ(study::cgroup_cpu_limit(root), std::nullopt);
  write("/sys/fs/cgroup/slurm/cpu.max", "250000 100000\n");
  EXPECT_EQ(study::cgroup_cpu_limit(root), 2.5);

  write("/proc/self/cgroup", "5:cpu,cpuacct:/docker/ab\n4:memory:/docker/ab\n0::/\n");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000000\n");
  EXPECT_EQ(study::cgroup_memory_limit(root), 2e9);
  write("/sys/fs/cgroup/cpu,cpuacct/docker/cpu.cfs_quota_us", "-1\n");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(study::cgroup_cpu_limit(root), 0.5);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace servecast::combine
