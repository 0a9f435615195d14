#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace servecast::live::stack {

struct Program {
  std::vector<std::string> words;  ///< the first is a path
  /// Added to ours.
  std::map<std::string, std::string> environment{};
};

/// The leader of a session that we began. Process ids are used again, so an id alone proves
/// nothing.
struct Process {
  int pid = 0;
  std::string birth;  ///< which boot, and when in it
  std::string log;

  bool is_running() const;
};

/// It outlives us. Its output replaces the file `log`. Throws a run error.
Process start_process(const Program& program, const std::string& log);

/// Sends SIGTERM to all in their sessions, and SIGKILL to what is left after `grace`. Gives whether
/// anything ran. Throws a run error if something survives.
bool stop_processes(std::span<const Process> processes, Duration grace);

/// On `PATH`.
std::optional<std::string> find_executable(std::string_view name);

}  // namespace servecast::live::stack
