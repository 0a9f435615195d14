#include "io/folder.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::io {

namespace fs = std::filesystem;

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

std::vector<std::string> row_files_in(const std::string& folder, bool with_csv) try {
  std::vector<std::string> paths;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    std::string name = lower_case(entry->path().filename().string());
    if (name.starts_with('.')) {
      entry.disable_recursion_pending();
      continue;
    }
    if (entry->is_directory()) {
      if (entry->is_symlink())
        fail_run("{} is a link to a folder; give it as a trace of its own",
                 printable(entry->path().string()));
      continue;
    }
    if (name.ends_with(".gz")) name.resize(name.size() - 3);
    if (name.ends_with(".json") || name.ends_with(".jsonl") ||
        (with_csv && (name.ends_with(".csv") || name.ends_with(".tsv"))))
      paths.push_back(entry->path().lexically_relative(folder).string());
  }
  std::ranges::sort(paths);
  return paths;
} catch (const fs::filesystem_error& error) {
  fail_run("cannot read {}: {}", printable(folder), error.code().message());
}

}  // namespace servecast::io
