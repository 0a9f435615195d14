#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace servecast {

/// Why a command cannot give its answer. The message is for the user: it names the place, the
/// cause and the remedy. Only `cli` and the bindings catch it.
class Error : public std::runtime_error {
 public:
  /// The values are exit statuses.
  enum class Kind : std::uint8_t {
    kRun = 1,        ///< a bad trace, an unknown model, a deployment that does not fit
    kUsage = 2,      ///< bad flags or configuration
    kResources = 3,  ///< this machine lacks the memory
    kInterrupted = 130,
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

[[noreturn]] void throw_error(Error::Kind kind, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void fail_run(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Error::Kind::kRun, format.str, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Error::Kind::kUsage, format.str, fmt::make_format_args(args...));
}

[[noreturn]] void broken_invariant(std::string_view expected, std::source_location where);

/// An invariant, checked in release builds too. Breaking one is a bug: it throws `logic_error`.
inline void ensure(bool holds, std::string_view expected,
                   std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]]
    broken_invariant(expected, where);
}

}  // namespace servecast
