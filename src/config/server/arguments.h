#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/backend.h"
#include "config/value.h"

namespace servecast::config {

/// The command line of a vLLM or SGLang server. It remembers which flags were asked for.
/// `names` are a flag's spellings, separated by spaces.
class ServerArguments {
 public:
  /// Splits `command` as a shell would, but runs nothing, and reads the file of `--config` if that
  /// is on this machine. Throws a usage error.
  explicit ServerArguments(std::string_view command);

  Backend backend() const { return backend_; }
  /// Throws a usage error if the command names none.
  std::string take_model();

  /// The value of the flag's last use, without taking it; empty if it has no value.
  std::optional<std::string> peek(std::string_view names) const;
  /// Of a flag that takes several. They may have gaps; see `gap_in`.
  std::vector<std::string> values(std::string_view names) const;
  bool is_taken(std::string_view names) const;
  /// Whether the flag is there.
  bool take(std::string_view names);
  /// Of a flag that has a twin with `--no-`: whichever comes last.
  std::optional<bool> take_switch(std::string_view names);
  /// These throw a usage error if the flag has no such value.
  std::optional<std::string> take_text(std::string_view names);
  /// Also `32k`, which is 32,000, and `32K`, which is 32,768.
  std::optional<std::int64_t> take_integer(std::string_view names);
  /// A JSON object, with the members that are given as `--flag.member VALUE`; else null.
  Value take_object(std::string_view names);

  /// Once all flags with keys are taken: throws a usage error for a word that belongs to no flag,
  /// or that is one of `known_flags` without its dashes.
  void refuse_stray_words(std::span<const std::string_view> known_flags);

  /// Adds `what` to `unread`: a flag that was taken, but whose value has no key.
  void give_back(std::string what) { unread_.push_back(std::move(what)); }
  /// The variables and flags that nobody took. Their values are left out, as some are secrets.
  std::vector<std::string> unread() const;

 private:
  struct Use {
    std::string name;
    std::string value{};
    std::vector<std::string> more{};  ///< the words between its value and the next flag
    bool is_taken = false;

    bool is(std::string_view names) const;
  };

  void add(const std::string& word);
  void add_config_file(bool has_model);

  Backend backend_{};
  std::vector<Use> uses_;
  std::vector<std::string> loose_words_;
  std::vector<std::string> unread_;
};

}  // namespace servecast::config
