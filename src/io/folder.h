#pragma once

#include <string>
#include <vector>

namespace servecast::io {

bool is_folder(const std::string& path);

/// The relative paths, sorted, of the JSON and JSON Lines files anywhere in `folder`, plain or
/// gzipped; `with_csv`, of CSV files too. Hidden files and folders are passed over. Throws a run
/// error if it cannot be read, or holds a link to a folder.
std::vector<std::string> row_files_in(const std::string& folder, bool with_csv);

}  // namespace servecast::io
