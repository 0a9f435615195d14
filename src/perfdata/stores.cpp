#include "perfdata/stores.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "base/error.h"
#include "base/spelling.h"
#include "io/companion.h"
#include "io/text_file.h"

namespace servecast::perfdata {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStoreName = "tables.store";
constexpr int kDeepestFile = 7;  // below a package's folder

fs::path data_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value ? value : "");
  };
  if (const std::string own = variable("SERVECAST_DATA"); !own.empty()) return io::expand_home(own);
  const std::string shared = variable("XDG_DATA_HOME");
  return fs::path(shared.empty() ? io::expand_home("~/.local/share") : shared) / "servecast";
}

/// Changes with the name, size or time of any file that an import reads, and with the importer.
std::size_t fingerprint(const fs::path& tree) {
  const auto of = [](const fs::directory_entry& file) {
    return std::hash<std::string>()(fmt::format("{} {} {} {}", SERVECAST_VERSION,
                                                file.path().string(), file.file_size(),
                                                file.last_write_time().time_since_epoch().count()));
  };
  if (!fs::is_directory(tree)) return of(fs::directory_entry(tree));
  std::size_t sum = 0;
  fs::recursive_directory_iterator entry(tree, fs::directory_options::follow_directory_symlink);
  for (; entry != end(entry); ++entry) {
    if (entry.depth() >= kDeepestFile) entry.disable_recursion_pending();
    const fs::path type = entry->path().extension();
    if (type == ".parquet" || type == ".yaml" || type == ".txt") sum += of(*entry);
  }
  return sum;
}

fs::path imported(const fs::path& tree) {
  static std::mutex one_import_at_a_time;
  const std::scoped_lock lock(one_import_at_a_time);
  const std::string name = fmt::format("{:016x}-", std::hash<std::string>()(tree.string()));
  const fs::path cache = data_folder() / "trees";
  fs::path store = cache / fmt::format("{}{:016x}.store", name, fingerprint(tree));
  if (fs::exists(store)) return store;

  io::Companion python("servecast-python", "data");
  python.write(fmt::format("{}\n{}\n", tree.string(), store.string()), ignore_progress);
  const std::optional<std::string> failure = python.read_line();
  if (failure) fail_run("{}", *failure);
  if (!python.succeeds())
    throw Gap(fmt::format("{} could not be imported; that takes servecast[parquet]",
                          printable(tree.string())));
  for (const fs::directory_entry& old : fs::directory_iterator(cache))
    if (old.path() != store && old.path().filename().string().starts_with(name)) fs::remove(old);
  return store;
}

fs::path store_at(const fs::path& path) try {
  if (!fs::exists(path))
    throw Gap(fmt::format("there are no operator tables at {}: it does not exist",
                          printable(path.string())));
  if (fs::exists(path / kStoreName)) return path / kStoreName;
  if (fs::is_directory(path) || path.extension() == ".whl") return imported(fs::canonical(path));
  return path;
} catch (const fs::filesystem_error& error) {
  fail_run("cannot read {}: {}", printable((error.path1().empty() ? path : error.path1()).string()),
           error.code().message());
}

}  // namespace

std::string default_store_path() { return data_folder() / kStoreName; }

Stores open_stores(std::span<const std::string> paths) {
  if (paths.empty()) return open_stores(std::array{std::string("default")});
  Stores stores;
  for (const std::string& path : paths) {
    std::error_code unreadable;
    if (path != "default") {
      stores.push_back(std::make_shared<Store>(store_at(path)));
    } else if (std::string own = default_store_path(); fs::exists(own, unreadable)) {
      stores.push_back(std::make_shared<Store>(std::move(own)));
    }
  }
  return stores;
}

}  // namespace servecast::perfdata
