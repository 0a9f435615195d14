#pragma once

#include <string>
#include <vector>

namespace servecast::io {

bool is_folder(const std::string& path);

/// Paths within a folder, sorted.
struct FolderFiles {
  std::vector<std::string> with_rows;
  std::vector<std::string> others;
};

/// Tells the JSON and JSON Lines files anywhere in `folder` by name; `with_csv`, CSV files too.
/// They may be gzipped or rotated, as in `log.jsonl.2.gz`. Hidden files and folders are passed
/// over. Throws a run error if it cannot be read, or holds a link to a folder.
FolderFiles files_in(const std::string& folder, bool with_csv);

}  // namespace servecast::io
