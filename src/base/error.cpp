#include "base/error.h"

#include <fmt/format.h>

#include "base/spelling.h"

namespace servecast {

void throw_error(Error::Kind kind, fmt::string_view format, fmt::format_args args) {
  // Users' text that has not been through `printable` must not steer a terminal either.
  std::string message;
  for (const char letter : fmt::vformat(format, args)) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' && letter != '\n';
    message += is_control ? printable({&letter, 1}) : std::string(1, letter);
  }
  throw Error(kind, message);
}

void broken_invariant(std::string_view expected, std::source_location where) {
  const std::string_view path = where.file_name();
  throw std::logic_error(fmt::format("{}:{}: expected that {}", path.substr(path.rfind('/') + 1),
                                     where.line(), expected));
}

}  // namespace servecast
