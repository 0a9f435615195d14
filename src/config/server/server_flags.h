#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/backend.h"

namespace servecast::config {

/// A key that is one option of a real server. `deploy` writes these and `--server-command` reads
/// them. Settings that take several options, such as the layout, are left to their code.
struct ServerFlag {
  enum class Form : std::uint8_t {
    kValue,    ///< `--flag VALUE`
    kEither,   ///< `--flag` or `--no-flag`
    kIfTrue,   ///< `--flag` or nothing
    kIfFalse,  ///< likewise, and it means that the key is false
  };

  std::string_view key;  ///< within a role, unless it starts with `engine.`
  /// Separated by spaces; the first is written. For TensorRT-LLM, a path in its YAML file.
  std::string_view names;
  Form form = Form::kValue;
  std::string_view usual{};  ///< the key's value without the flag, which is then left out
  /// The choices that the server has: `ours=theirs`, or one word if they agree. Empty for all.
  std::string_view choices{};
  bool is_read = true;  ///< false if the key has no effect without others that no command gives

  std::string_view name() const { return names.substr(0, names.find(' ')); }
  std::optional<std::string_view> theirs(std::string_view ours) const;
  std::optional<std::string_view> ours(std::string_view theirs) const;
};

std::span<const ServerFlag> server_flags(Backend backend);

/// What each server calls the kinds of `engine.speculation`.
const ServerFlag& drafter_flag(Backend backend);

/// The key within a role that stands in for an `engine.` key; empty if there is none.
std::string role_override_of(std::string_view key);

}  // namespace servecast::config
