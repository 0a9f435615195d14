#include "live/stack/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/spelling.h"
#include "io/text_file.h"

namespace servecast::live::stack {
namespace {

constexpr const char* kRecord = "stack.json";
constexpr int kFormatVersion = 1;
constexpr auto kKindNames =
    std::to_array<std::string_view>({"router", "worker", "prometheus", "grafana"});

std::string usual_folder() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const bool is_set = state != nullptr && *state == '/';
  return (is_set ? state : io::expand_home("~/.local/state")) + std::string("/servecast/stack");
}

}  // namespace

StateFolder::StateFolder(const std::string& path)
    : path_(std::filesystem::absolute(path.empty() ? usual_folder() : io::expand_home(path))) {}

bool StateFolder::has_record() const {
  std::error_code ignored;
  return is_regular_file(path_ / kRecord, ignored);
}

void StateFolder::lock() {
  const std::string name = printable(path_.string());
  std::error_code error;
  if (create_directories(path_, error)) ::chmod(path_.c_str(), S_IRWXU);
  if (error) fail_usage("cannot make {}: {}; choose another --state-dir", name, error.message());
  lock_ = io::Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock_.is_open()) fail_usage("cannot open {}: {}", name, std::strerror(errno));
  if (::flock(lock_.number(), LOCK_EX | LOCK_NB) != 0)
    fail_run("another command is starting or stopping {}; wait for it, or interrupt it", name);
  if (has_record()) return;
  if (!is_empty(path_, error))
    fail_usage("{} holds other files; give --state-dir an empty or a new folder", name);
  write_parts({});
}

std::vector<Part> StateFolder::read_parts() const {
  if (!has_record()) return {};
  const std::string file = path_ / kRecord;
  // It says which processes to kill.
  if (struct stat status{}; ::stat(file.c_str(), &status) == 0 && status.st_uid != ::geteuid())
    fail_run("{} is another user's; run this as that user", printable(file));
  std::vector<Part> parts;
  try {
    const nlohmann::json record = nlohmann::json::parse(io::read_text_file(file));
    if (record.at("format_version") != kFormatVersion)
      fail_run("{} is from another release of servecast; use that one", printable(file));
    for (const nlohmann::json& part : record.at("parts")) {
      const auto* kind = std::ranges::find(kKindNames, part.at("kind").get<std::string>());
      const std::string name = part.at("name");
      if (kind == kKindNames.end() || part.at("pid").get<int>() <= 1)
        fail_run("{} is damaged at {}; mend it, or remove its folder", printable(file),
                 printable(name));
      parts.push_back({static_cast<Part::Kind>(kind - kKindNames.begin()), name, part.at("url"),
                       part.at("gpus"), part.at("kv_events"),
                       Process{part.at("pid"), part.at("birth"), path_ / (name + ".log")}});
    }
  } catch (const nlohmann::json::exception& error) {
    fail_run("{} is damaged; mend it, or remove its folder: {}", printable(file),
             printable(error.what()));
  }
  return parts;
}

void StateFolder::write_parts(const std::vector<Part>& parts) const {
  nlohmann::json list = nlohmann::json::array();
  for (const Part& part : parts)
    list.push_back({{"kind", kKindNames.at(static_cast<std::size_t>(part.kind))},
                    {"name", part.name},
                    {"url", part.url},
                    {"gpus", part.gpus},
                    {"kv_events", part.kv_events},
                    {"pid", part.process.pid},
                    {"birth", part.process.birth}});
  write(kRecord,
        nlohmann::json{{"format_version", kFormatVersion}, {"parts", list}}.dump(2) + '\n');
}

void StateFolder::write(const std::string& name, std::string_view text) const {
  const std::filesystem::path file = path_ / name;
  const std::string draft = file.string() + ".new";
  std::error_code ignored;
  create_directories(file.parent_path(), ignored);
  std::ofstream stream(draft);
  ::chmod(draft.c_str(), S_IRUSR | S_IWUSR);
  stream << text << std::flush;
  if (!stream || std::rename(draft.c_str(), file.c_str()) != 0)
    fail_run("cannot write {}: {}", printable(file.string()), std::strerror(errno));
}

}  // namespace servecast::live::stack
