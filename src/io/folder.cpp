#include "io/folder.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::io {

namespace fs = std::filesystem;

namespace {

bool names_rows(std::string_view name, bool with_csv) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  // Rotation appends a count or a date.
  name = name.substr(0, name.find_last_not_of("0123456789.-_") + 1);
  return name.ends_with(".json") || name.ends_with(".jsonl") || name.ends_with(".ndjson") ||
         (with_csv && (name.ends_with(".csv") || name.ends_with(".tsv")));
}

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

FolderFiles files_in(const std::string& folder, bool with_csv) try {
  FolderFiles files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const std::string name = lower_case(entry->path().filename().string());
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
    (names_rows(name, with_csv) ? files.with_rows : files.others)
        .push_back(entry->path().lexically_relative(folder).string());
  }
  std::ranges::sort(files.with_rows);
  std::ranges::sort(files.others);
  return files;
} catch (const fs::filesystem_error& error) {
  fail_run("cannot read {}: {}", printable(folder), error.code().message());
}

}  // namespace servecast::io
