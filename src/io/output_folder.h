#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/descriptor.h"

namespace servecast::io {

inline constexpr std::size_t kMaxNumberedFiles = 9999;

/// `recommendations/0001.yaml` for 0.
std::string numbered_name(std::size_t index);

/// Writes one file, and any folders above it. What was there stays until the new one is whole.
/// Throws a run error.
void replace_file(const std::string& path, std::string_view text);

/// Where a run's results go. They appear whole or not at all: until `publish` they are files
/// without a name, which vanish however the process ends.
class OutputFolder {
 public:
  enum class Earlier : std::uint8_t { kRemoved, kKept };

  /// Make it before the run. Creates nothing; locks the folder if it exists. Throws a usage error
  /// if it cannot be written, is in use, or holds anything and `overwrite` is false.
  OutputFolder(std::string path, bool overwrite);

  /// Adds `text` to the end of the result file `name`. Each call is one system call.
  void append(std::string_view name, std::string_view text);

  /// Adds the next numbered file. These may be many, so they wait in memory.
  void add_numbered(std::string text) { numbered_.push_back(std::move(text)); }

  /// Creates the folder, puts the files in it and removes the results of earlier runs. Other
  /// files stay. Signals wait until it is done.
  void publish(Earlier results = Earlier::kRemoved);

  const std::string& path() const { return path_; }

 private:
  struct StagedFile {
    std::string name;
    Descriptor file;
  };

  void claim();
  void link_under_hidden_names() const;
  void write_numbered_under_hidden_names() const;
  [[noreturn]] void abandon(std::string_view failed_name, int error) const;
  void remove_stale_results() const;

  std::string path_;
  bool overwrite_;
  std::string nearest_existing_;  // files are staged there, on the folder's file system
  Descriptor lock_;
  std::vector<StagedFile> staged_;
  std::vector<std::string> numbered_;
};

}  // namespace servecast::io
