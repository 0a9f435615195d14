#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/value.h"

namespace servecast::config {

/// Writes the deployment that a real server's command line describes into `document`; two commands
/// are a prefill and a decode server. A warning lists the flags that have no key.
void apply_server_commands(std::span<const std::string> commands, Value& document,
                           std::vector<std::string>& warnings);

/// What the commands give for a `flag` that has no key, such as `--served-model-name`. A value that
/// is not known here is left out, with a warning.
std::vector<std::string> values_in_commands(std::span<const std::string> commands,
                                            std::string_view flag,
                                            std::vector<std::string>& warnings);

/// Throws a usage error if the model is still the command's, and is a path that is not here.
void require_local_model(const Value& document);

/// No command says how many drafts are accepted. Unless `document` does by now, this assumes a
/// rate and warns.
void assume_acceptance(Value& document, std::vector<std::string>& warnings);

}  // namespace servecast::config
