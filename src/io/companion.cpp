#include "io/companion.h"

#include <poll.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.h"

namespace servecast::io {
namespace {

namespace fs = std::filesystem;

/// Beside the executable, or else a bare name for a search of `PATH`. A virtual environment's
/// Python is a link to elsewhere, so the path that it was started by counts too.
std::string find_program(std::string_view name) {
  std::error_code ignored;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): how the kernel hands the string over
  const fs::path started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  for (fs::path path : {fs::read_symlink("/proc/self/exe", ignored), started_as})
    if (path.is_absolute() && fs::is_regular_file(path.replace_filename(name), ignored))
      return path;
  return std::string(name);
}

[[noreturn]] void fail_to_start(std::string_view name, int error) {
  fail_run("{}, which comes with the Python package, cannot be run: {}", name,
           std::strerror(error));
}

}  // namespace

Companion::Companion(std::string_view name, std::string argument) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_to_start(name, errno);
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  std::string program = find_program(name);
  const std::array<char*, 3> arguments = {program.data(), argument.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs.number(), STDOUT_FILENO);
  const int error =
      posix_spawnp(&child_, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_to_start(name, error);
}

Companion::~Companion() {
  if (child_ == 0) return;
  ::kill(child_, SIGKILL);
  succeeds();
}

void Companion::await(short event, const Progress& progress) const {
  constexpr int kIntervalMs = 20;
  pollfd wanted{.fd = socket_.number(), .events = event, .revents = 0};
  while (::poll(&wanted, 1, kIntervalMs) <= 0) progress("waiting", 0);
}

void Companion::write(std::string_view text, const Progress& progress) {
  while (!text.empty()) {
    await(POLLOUT, progress);
    const ssize_t count =
        ::send(socket_.number(), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return;
    if (count > 0) text.remove_prefix(count);
  }
}

std::optional<std::string> Companion::read_line(const Progress& progress) {
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    await(POLLIN, progress);
    std::array<char, 1U << 14U> buffer{};
    const ssize_t count = ::read(socket_.number(), buffer.data(), buffer.size());
    if (count <= 0) return std::nullopt;
    unread_.append(buffer.data(), count);
    end = unread_.find('\n', unread_.size() - count);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

bool Companion::succeeds() {
  const pid_t child = std::exchange(child_, 0);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

void become_python_part(std::string_view part, std::vector<std::string> arguments) {
  constexpr std::string_view kName = "servecast-python";
  arguments.insert(arguments.begin(), {find_program(kName), std::string(part)});
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  ::execvp(words.front(), words.data());
  fail_to_start(kName, errno);
}

}  // namespace servecast::io
