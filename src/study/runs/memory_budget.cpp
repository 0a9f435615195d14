#include "study/runs/memory_budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "config/field.h"
#include "study/runs/cgroup.h"

namespace servecast::study {
namespace {

/// A process this small is not what fills a machine, so only a stated limit stops it.
constexpr double kAlwaysAllowedGb = 0.5;

/// So much may be the program itself, which nobody can free.
constexpr double kProgramGb = 0.05;

/// A line such as `MemTotal: 8000 kB`.
double gigabytes_in(const char* path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(name)) return std::stod(line.substr(name.size())) * 1024 / 1e9;
  return 0;
}

double held_gb() { return gigabytes_in("/proc/self/status", "RssAnon:"); }

class MemoryBudget {
 public:
  explicit MemoryBudget(const config::Value& document) {
    if (const config::Value* resources = document.find_path("execution.resources"))
      resources_ = *resources;
    if (setting("memory_limit_gb")) held_before_gb_ = held_gb();
  }

  void check() const {
    const double held = held_gb();
    if (const std::optional<double> limit = setting("memory_limit_gb")) {
      if (held > *limit) refuse(*limit, "memory_limit_gb allows");
    } else if (held > kAlwaysAllowedGb) {
      const double usable = held + gigabytes_in("/proc/meminfo", "MemAvailable:");
      const double reserve = std::max(setting("reserve_memory_gb").value_or(0),
                                      setting("reserve_memory_fraction").value_or(0) *
                                          gigabytes_in("/proc/meminfo", "MemTotal:"));
      const double share = setting("available_memory_fraction").value_or(1);
      const double spare = std::min(share * usable, usable - reserve);
      if (held > spare) refuse(std::max(spare, kAlwaysAllowedGb), "this machine can spare");
      if (const auto bytes = cgroup_memory_limit(); bytes && held > share * *bytes / 1e9)
        refuse(share * *bytes / 1e9, "its container can spare");
    }
  }

 private:
  std::optional<double> setting(std::string_view key) const {
    if (const config::Value* written = resources_.find_path(key)) return written->as_number();
    const auto section =
        std::ranges::find(config::sections(), "execution.resources.", &config::Section::prefix);
    return std::ranges::find(section->fields, key, &config::Field::path)
        ->default_value()
        .as_number();
  }

  [[noreturn]] void refuse(double limit_gb, std::string_view source) const {
    // In a notebook, the user's own data may be most of it.
    const std::string remedy = held_before_gb_ > std::max(limit_gb / 2, kProgramGb)
                                   ? fmt::format(
                                         "it held {:.3g} GB before this simulation began, in "
                                         "traces or data of your own: load less",
                                         held_before_gb_)
                                   : "simulate fewer requests or workers";
    throw Error(Error::Kind::kResources,
                fmt::format("this process needs more than the {:.3g} GB of memory that {}; {}, or "
                            "change execution.resources",
                            limit_gb, source, remedy));
  }

  config::Value resources_;
  double held_before_gb_ = 0;
};

}  // namespace

Progress within_memory(const config::Scenario& scenario, Progress progress) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval{50};
  return [budget = MemoryBudget(scenario.written), progress = std::move(progress), kInterval,
          due = Clock::now() + kInterval](std::string_view stage, double share) mutable {
    progress(stage, share);
    if (Clock::now() < due) return;
    budget.check();
    due = Clock::now() + kInterval;
  };
}

}  // namespace servecast::study
