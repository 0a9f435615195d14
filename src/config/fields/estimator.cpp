#include "config/fields/estimator.h"

#include <filesystem>

#include "base/error.h"
#include "io/text_file.h"

namespace servecast::config::row {

void store_systems_paths(const Scope& scope, const Value& written) {
  std::vector<std::string>& paths = slot::part_of<Tables>(scope).systems_paths;
  for (const Value& item : written.is_list() ? written.items : std::vector{written}) {
    if (!item.is_scalar() || item.text.empty())
      fail_usage("{}systems_paths must be a list of paths, and has {}", written.place.prefix(),
                 item.describe());
    paths.push_back(
        item.text == "default"
            ? item.text
            : std::filesystem::absolute(io::resolve_path(item.text, item.place.file())).string());
  }
}

Value load_systems_paths(const Scope& scope) {
  const std::vector<std::string>& paths = slot::part_of<Tables>(scope).systems_paths;
  return paths.empty() ? Value{} : slot::load(paths);
}

}  // namespace servecast::config::row
