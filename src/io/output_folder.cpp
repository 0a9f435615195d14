#include "io/output_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "base/units.h"

namespace servecast::io {
namespace {

namespace fs = std::filesystem;

// Files bear this prefix for the moment between getting a name and getting their own.
constexpr std::string_view kHidden = ".servecast-";
constexpr mode_t kFileMode = 0666;

// What servecast and AISimulate write; nothing else is ever removed.
constexpr auto kResultNames = std::to_array<std::string_view>({"prediction.json",
                                                               "requests.jsonl",
                                                               "recommendation.json",
                                                               "recommendation.csv",
                                                               "resource-plan.json",
                                                               "resource-runtime.json",
                                                               "execution-events.jsonl",
                                                               "afd-replay-spec.json",
                                                               "afd-qualification.json",
                                                               "fpm-coverage.json",
                                                               "telemetry-requests.jsonl",
                                                               "telemetry-samples.jsonl",
                                                               "telemetry-lifecycle.jsonl",
                                                               "report.html",
                                                               "kv-events.jsonl",
                                                               "trace.json",
                                                               "router_traces.jsonl",
                                                               "comparison.json",
                                                               "comparison.csv",
                                                               "capacity.json",
                                                               "resolved.yaml"});

bool is_numbered_yaml(std::string_view name) {
  return name.find_first_not_of("0123456789") == 4 && name.substr(4) == ".yaml";
}

/// It is in the output folder itself, also for a file of `recommendations`.
std::string hidden_name(std::string_view name) {
  return std::string(kHidden).append(name.substr(name.find('/') + 1));
}

bool write_all(const Descriptor& file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(file.number(), text.data(), text.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) text.remove_prefix(count);
  }
  return true;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error))
    names.push_back(entry.path().filename());
  return names;
}

[[noreturn]] void fail_to_write(const std::string& folder, std::string_view name, int error) {
  fail_run("cannot write {} in {}: {}", printable(name), printable(folder), std::strerror(error));
}

Descriptor open_nameless(const std::string& folder) {
  Descriptor file(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kFileMode));
  if (file.is_open()) return file;
  // Network file systems lack O_TMPFILE.
  std::string name = folder + '/' + hidden_name("XXXXXX");
  file = Descriptor(::mkostemp(name.data(), O_CLOEXEC));
  if (file.is_open()) ::unlink(name.c_str());
  return file;
}

// Only a file made with O_TMPFILE can be linked; another is copied.
bool link_or_copy(const Descriptor& file, const Descriptor& folder, const std::string& name) {
  const std::string self = "/proc/self/fd/" + std::to_string(file.number());
  ::unlinkat(folder.number(), name.c_str(), 0);
  if (::linkat(AT_FDCWD, self.c_str(), folder.number(), name.c_str(), AT_SYMLINK_FOLLOW) == 0)
    return true;
  Descriptor copy(
      ::openat(folder.number(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode));
  if (!copy.is_open()) return false;
  off_t offset = 0;
  while (const ssize_t count = ::sendfile(copy.number(), file.number(), &offset, kGiB))
    if (count < 0) return false;
  return ::close(copy.release()) == 0;
}

class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::string numbered_name(std::size_t index) {
  return fmt::format("recommendations/{:04}.yaml", index + 1);
}

void replace_file(const std::string& path, std::string_view text) {
  const fs::path target = path;
  const std::string parent = target.has_parent_path() ? target.parent_path() : ".";
  const std::string name = target.filename();
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) fail_run("cannot create {}: {}", printable(parent), error.message());
  const Descriptor folder(::open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const Descriptor file = open_nameless(parent);
  if (!file.is_open() || !write_all(file, text)) fail_to_write(parent, name, errno);
  // The folder is not locked, as others may write files of their own in it.
  const std::string hidden = hidden_name(std::to_string(::syscall(SYS_gettid)));
  const SignalsHeld held;
  if (link_or_copy(file, folder, hidden) &&
      ::renameat(folder.number(), hidden.c_str(), folder.number(), name.c_str()) == 0)
    return;
  const int cause = errno;
  ::unlinkat(folder.number(), hidden.c_str(), 0);
  fail_to_write(parent, name, cause);
}

OutputFolder::OutputFolder(std::string path, bool overwrite)
    : path_(std::move(path)), overwrite_(overwrite) {
  if (path_.empty()) fail_usage("the output folder has an empty name; give --output-dir a path");
  std::error_code error;
  fs::path existing = path_;
  while (existing.has_relative_path() && !fs::exists(fs::symlink_status(existing, error)))
    existing = existing.parent_path();
  nearest_existing_ = existing.empty() ? "." : existing.string();
  if (::access((nearest_existing_ + "/.").c_str(), W_OK | X_OK) != 0) {
    const char* cause = std::strerror(errno);
    fail_usage("cannot write results in {}: {}; choose another --output-dir",
               printable(nearest_existing_), cause);
  }
  if (fs::exists(path_, error)) claim();
}

void OutputFolder::claim() {
  lock_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock_.is_open()) {
    const char* cause = std::strerror(errno);
    fail_usage("cannot open {}: {}; choose another --output-dir", printable(path_), cause);
  }
  // A file system without locks is still worth writing to.
  if (::flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail_usage("another run is writing to {}; wait for it, or choose another --output-dir",
               printable(path_));
  const auto is_leftover = [](const std::string& name) { return name.starts_with(kHidden); };
  if (!overwrite_ && !std::ranges::all_of(names_in(path_), is_leftover))
    fail_usage(
        "the output folder {} is not empty; add --overwrite to replace its results, or choose "
        "another --output-dir",
        printable(path_));
}

void OutputFolder::append(std::string_view name, std::string_view text) {
  auto staged = std::ranges::find(staged_, name, &StagedFile::name);
  if (staged == staged_.end()) {
    Descriptor file = open_nameless(nearest_existing_);
    if (!file.is_open()) fail_to_write(path_, name, errno);
    staged = staged_.insert(staged, {std::string(name), std::move(file)});
  }
  if (!write_all(staged->file, text)) fail_to_write(path_, name, errno);
}

void OutputFolder::publish(Earlier results) {
  const SignalsHeld held;
  if (!lock_.is_open()) {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) fail_run("cannot create {}: {}", printable(path_), error.message());
    claim();
  }
  // All that can fail for want of space comes before the first old file is replaced.
  link_under_hidden_names();
  write_numbered_under_hidden_names();
  const auto reveal = [&](const std::string& name) {
    if (::renameat(lock_.number(), hidden_name(name).c_str(), lock_.number(), name.c_str()) != 0)
      abandon(name, errno);
  };
  for (std::size_t i = 0; i < numbered_.size(); ++i) reveal(numbered_name(i));
  for (const StagedFile& staged : staged_) reveal(staged.name);
  if (results == Earlier::kRemoved) remove_stale_results();
  staged_.clear();
  numbered_.clear();
}

void OutputFolder::write_numbered_under_hidden_names() const {
  if (numbered_.empty()) return;
  std::error_code error;
  const fs::path folder = fs::path(path_) / "recommendations";
  // Through a link, files elsewhere would be replaced.
  if (fs::is_symlink(folder, error)) abandon("recommendations", ENOTDIR);
  fs::create_directory(folder, error);
  if (error) abandon("recommendations", error.value());
  for (std::size_t i = 0; i < numbered_.size(); ++i) {
    const std::string hidden = hidden_name(numbered_name(i));
    ::unlinkat(lock_.number(), hidden.c_str(), 0);
    Descriptor file(::openat(lock_.number(), hidden.c_str(),
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode));
    if (!file.is_open() || !write_all(file, numbered_[i]) || ::close(file.release()) != 0)
      abandon(numbered_name(i), errno);
  }
}

void OutputFolder::link_under_hidden_names() const {
  for (const StagedFile& staged : staged_) {
    std::error_code error;
    if (fs::is_directory(fs::path(path_) / staged.name, error)) abandon(staged.name, EISDIR);
    if (!link_or_copy(staged.file, lock_, hidden_name(staged.name))) abandon(staged.name, errno);
  }
}

void OutputFolder::abandon(std::string_view failed_name, int error) const {
  for (const StagedFile& staged : staged_)
    ::unlinkat(lock_.number(), hidden_name(staged.name).c_str(), 0);
  for (std::size_t i = 0; i < numbered_.size(); ++i)
    ::unlinkat(lock_.number(), hidden_name(numbered_name(i)).c_str(), 0);
  // If it is empty. Left there, it would make the next run ask for --overwrite.
  ::unlinkat(lock_.number(), "recommendations", AT_REMOVEDIR);
  fail_to_write(path_, failed_name, error);
}

void OutputFolder::remove_stale_results() const {
  for (const std::string& name : names_in(path_)) {
    const bool is_ours = name.starts_with(kHidden) || std::ranges::count(kResultNames, name) > 0;
    if (is_ours && std::ranges::count(staged_, name, &StagedFile::name) == 0)
      ::unlinkat(lock_.number(), name.c_str(), 0);
  }
  const fs::path recommendations = fs::path(path_) / "recommendations";
  if (std::error_code error; fs::is_symlink(recommendations, error)) return;
  for (const std::string& name : names_in(recommendations))
    if (is_numbered_yaml(name) && (name == "0000.yaml" || std::stoul(name) > numbered_.size()))
      ::unlink((recommendations / name).c_str());
}

}  // namespace servecast::io
