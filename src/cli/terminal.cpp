#include "cli/terminal.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace servecast::cli {
namespace {

/// On failure `errno` says why.
bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return true;
}

}  // namespace

void print_answer(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE)
    fail_run("cannot write to standard output: {}", std::strerror(errno));
}

void print_message(std::string_view text) { write_all(STDERR_FILENO, text); }

bool is_on_one_screen() { return isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0; }

bool wants_color() {
  const char* no_color = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0');
}

}  // namespace servecast::cli
