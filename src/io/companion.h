#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "io/descriptor.h"

namespace servecast::io {

/// A running program of the Python package, such as `servecast-hub`. We hold its input and output.
class Companion {
 public:
  /// Looks for `name` beside the executable, then on `PATH`. Throws a run error if it cannot start.
  Companion(std::string_view name, std::string argument);
  Companion(const Companion&) = delete;
  Companion& operator=(const Companion&) = delete;
  /// Kills it, unless it has been waited for.
  ~Companion();

  /// These call `progress` while they wait. What a program that has ended cannot take is dropped.
  void write(std::string_view text, const Progress& progress);
  /// Without its line break; nothing at the end of the output.
  std::optional<std::string> read_line(const Progress& progress = ignore_progress);

  /// Waits for its end.
  bool succeeds();

 private:
  void await(short event, const Progress& progress) const;

  Descriptor socket_;
  pid_t child_ = 0;
  std::string unread_;
};

/// Turns this process into `servecast-python PART ARGUMENTS...`, so that the part has the terminal,
/// the signals and the exit status. Throws a run error if it cannot start.
[[noreturn]] void become_python_part(std::string_view part, std::vector<std::string> arguments);

}  // namespace servecast::io
