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
  std::optional<std::string> file{};  ///< `-c`
  std::optional<std::string> text{};  ///< YAML or JSON in place of a file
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

/// A file that loads as the same run, with every key that applies spelt out.
std::string resolved_yaml(const Scenario& scenario);
/// The same as a tree.
Value resolved_document(const Scenario& scenario);

}  // namespace servecast::config
