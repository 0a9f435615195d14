#pragma once

#include <string>

#include "config/value.h"

namespace servecast::study {

/// A folder that `predict` wrote.
struct SavedRun {
  std::string configuration;  ///< the path of its resolved YAML
  config::Value summary;      ///< `prediction.json`, without its rows for each request
};

bool is_folder(const std::string& path);

/// A JSON object that we wrote. One without a `format_version` is of the first. Throws a usage
/// error if it is damaged, or newer than `newest_version`.
config::Value read_saved_json(const std::string& path, int newest_version);

/// Throws a usage error that says whether the folder is foreign, damaged or of a newer release.
SavedRun open_saved_run(const std::string& folder);

/// `path` if it is a file; of a saved run, its resolved YAML.
std::string configuration_of(const std::string& path);

/// As `SavedRun::summary`, of the line that `report::write_summary_line` writes.
config::Value read_summary_line(const std::string& line);

}  // namespace servecast::study
