#pragma once

#include <span>
#include <string_view>

#include "cli/command.h"

namespace servecast::cli {

struct Entry {
  std::string_view name;
  std::string_view help;
  void (*define)(Command&) = nullptr;  ///< null for one that is only listed
};

/// Runs the command that the arguments name. Throws `Error`.
void run_command_line(int argc, const char* const* argv, std::span<const Entry> commands);

/// Does that with its own commands. `servecast` and `servecast-live` each define it.
void run_program(int argc, char** argv);

}  // namespace servecast::cli
