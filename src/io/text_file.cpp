#include "io/text_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/spelling.h"
#include "io/descriptor.h"
#include "io/utf8.h"

namespace servecast::io {
namespace {

[[noreturn]] void fail_to_read(const std::string& path, Error::Kind kind, std::string_view cause) {
  const std::string name = printable(path);
  throw_error(kind, "cannot read {}: {}", fmt::make_format_args(name, cause));
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

}  // namespace

std::string read_text_file(const std::string& path, Error::Kind kind) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open())
    fail_to_read(path, kind,
                 path == "-" ? "for standard input, give /dev/stdin" : std::strerror(errno));
  std::string text;
  std::array<char, 8192> piece;
  while (const ssize_t count = ::read(file.number(), piece.data(), piece.size())) {
    if (count < 0) fail_to_read(path, kind, std::strerror(errno));
    text.append(piece.data(), count);
    if (std::ssize(text) > kMaxTextFileBytes)
      fail_to_read(path, kind,
                   "it is over the limit of " + std::to_string(kMaxTextFileBytes / kMiB) +
                       " MiB; check that this is the right file");
  }
  require_utf8(text, path, 1, kind);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

std::string expand_home(std::string_view path) {
  const char* home = path == "~" || path.starts_with("~/") ? std::getenv("HOME") : nullptr;
  return home ? home + std::string(path.substr(1)) : std::string(path);
}

std::string resolve_path(std::string_view path, std::string_view named_in) {
  std::string expanded = expand_home(path);
  if (expanded.empty() || expanded.starts_with('/') || exists(expanded)) return expanded;
  const std::string beside = std::string(named_in.substr(0, named_in.rfind('/') + 1)) + expanded;
  return exists(beside) ? beside : expanded;
}

}  // namespace servecast::io
