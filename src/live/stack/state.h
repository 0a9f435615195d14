#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/descriptor.h"
#include "live/stack/process.h"

namespace servecast::live::stack {

/// One server of a stack.
struct Part {
  enum class Kind : std::uint8_t { kRouter, kWorker, kPrometheus, kGrafana };

  Kind kind;
  std::string name;
  std::string url;
  std::string gpus{};
  std::vector<std::string> kv_events{};  ///< of each rank
  Process process{};

  bool is_monitoring() const { return kind >= Kind::kPrometheus; }
};

/// A part that has not started.
struct Launch {
  Part part;
  Program program;
};

/// Holds a stack's record, logs, configuration and stored metrics.
class StateFolder {
 public:
  /// Creates nothing. An empty `path` is the user's usual folder.
  explicit StateFolder(const std::string& path);

  const std::filesystem::path& path() const { return path_; }
  bool has_record() const;

  /// Keeps other commands from changing it, and creates it if need be. Throws if it is in use, or
  /// holds something other than a stack.
  void lock();

  /// What was started and not yet stopped.
  std::vector<Part> read_parts() const;
  void write_parts(const std::vector<Part>& parts) const;

  /// Replaces a file at one stroke.
  void write(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
  io::Descriptor lock_;
};

}  // namespace servecast::live::stack
