#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/flags.h"
#include "config/scenario.h"
#include "config/value.h"

namespace servecast::config {

/// What a user describes a run with. Later members override earlier ones.
struct Inputs {
  std::optional<std::string> file{};           ///< `-c`
  std::optional<std::string> text{};           ///< YAML or JSON in place of a file
  std::vector<std::string> server_commands{};  ///< each `--server-command`
  std::vector<FlagValue> flags{};
  std::vector<std::string> overrides{};  ///< each `--set PATH=VALUE`
};

/// A configuration as written, after flags and `--set`, and not yet checked.
struct Document {
  Value root;
  /// Its `traffic` section is a file's, so that none of its parts is supplied.
  bool traffic_is_whole = false;
  std::vector<std::string> warnings{};
};

/// Each of these throws a usage error that names the place and the key.
Document load_document(const Inputs& inputs);
Scenario read_scenario(Document document);
inline Scenario load_scenario(const Inputs& inputs) { return read_scenario(load_document(inputs)); }

/// A key that was given, and does not apply.
struct IdleKey {
  std::string key;
  std::string complaint;  ///< what `read_scenario` would say; empty if it would let it pass
};

/// `read_scenario` for one of the documents that a search makes, whose keys are known. Those that
/// do not apply to it may apply to others, so they are left out and added to `idle`.
Scenario read_candidate(Document document, std::vector<IdleKey>& idle);

/// Removes the entry at a dotted path, if there is one, and gives it.
std::optional<Value> take_path(Value& document, std::string_view path);

/// A file that loads as the same run, with every key that applies spelt out.
std::string resolved_yaml(const Scenario& scenario);
/// The same as a tree.
Value resolved_document(const Scenario& scenario);

}  // namespace servecast::config
