#include "live/stack/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

#include "base/spelling.h"

namespace servecast::live::stack {
namespace {

struct Vitals {
  int pid = 0;
  int session = 0;
  bool has_ended = false;  // and its parent has not asked yet
  std::string birth{};
};

std::string first_line_of(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

std::optional<Vitals> vitals_of(int pid) {
  static const std::string boot = first_line_of("/proc/sys/kernel/random/boot_id");
  const std::string line = first_line_of(fmt::format("/proc/{}/stat", pid));
  // The program's name is in brackets and may hold anything. The fields after it are in proc(5).
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields{std::istream_iterator<std::string>(rest), {}};
  constexpr std::size_t kStartTime = 19;
  if (fields.size() <= kStartTime) return std::nullopt;
  return Vitals{pid, std::stoi(fields[3]), fields[0] == "Z", boot + '/' + fields[kStartTime]};
}

std::vector<Vitals> all_vitals() {
  std::vector<Vitals> all;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    if (const std::optional<Vitals> vitals = vitals_of(std::stoi(name))) all.push_back(*vitals);
  }
  return all;
}

/// A session that has lost its leader is known by the log that its members write to.
bool shows_session_is_ours(const Vitals& member, const Process& process) {
  if (member.session != process.pid) return false;
  if (member.pid == process.pid) return member.birth == process.birth;
  std::error_code ignored;
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
    return std::filesystem::equivalent(fmt::format("/proc/{}/fd/{}", member.pid, stream),
                                       process.log, ignored);
  });
}

std::vector<int> members_of(std::span<const int> sessions) {
  std::vector<int> members;
  for (const Vitals& vitals : all_vitals())
    if (!vitals.has_ended && std::ranges::count(sessions, vitals.session) > 0)
      members.push_back(vitals.pid);
  return members;
}

/// Gives those that are left.
std::vector<int> signal_and_wait(std::span<const int> sessions, int signal, Duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::vector<int> members = members_of(sessions);
  // Only once, as servers take a second SIGTERM to mean that they should not drain.
  for (const int pid : members) ::kill(pid, signal);
  while (!members.empty() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
    members = members_of(sessions);
    if (signal == SIGKILL)
      for (const int pid : members) ::kill(pid, signal);
  }
  return members;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_of(const Program& program) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    if (!program.environment.contains(std::string(*variable, std::strcspn(*variable, "="))))
      variables.emplace_back(*variable);
  for (const auto& [name, value] : program.environment)
    variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

}  // namespace

bool Process::is_running() const {
  const std::optional<Vitals> vitals = vitals_of(pid);
  return vitals && !vitals->has_ended && vitals->birth == birth;
}

Process start_process(const Program& program, const std::string& log) {
  std::vector<std::string> words = program.words;
  std::vector<std::string> variables = environment_of(program);
  ::unlink(log.c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t every_signal;
  sigfillset(&every_signal);
  posix_spawnattr_setsigdefault(&attributes, &every_signal);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, words.front().c_str(), &actions, &attributes,
                                pointers_to(words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_run("cannot run {}: {}", printable(words.front()), std::strerror(error));
  return {pid, vitals_of(pid).value_or(Vitals{}).birth, log};
}

bool stop_processes(std::span<const Process> processes, Duration grace) {
  const std::vector<Vitals> all = all_vitals();
  std::vector<int> sessions;
  for (const Process& process : processes)
    if (std::ranges::any_of(all,
                            [&](const Vitals& v) { return shows_session_is_ours(v, process); }))
      sessions.push_back(process.pid);
  if (members_of(sessions).empty()) return false;
  if (signal_and_wait(sessions, SIGTERM, grace).empty()) return true;
  const std::vector<int> left = signal_and_wait(sessions, SIGKILL, std::chrono::seconds(10));
  if (!left.empty()) fail_run("process {} cannot be stopped; try again later", left.front());
  return true;
}

std::optional<std::string> find_executable(std::string_view name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path ? path : "");
  std::error_code ignored;
  for (std::string folder; std::getline(folders, folder, ':');) {
    const auto file = std::filesystem::path(folder) / name;
    if (!folder.empty() && is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0)
      return file.string();
  }
  return std::nullopt;
}

}  // namespace servecast::live::stack
