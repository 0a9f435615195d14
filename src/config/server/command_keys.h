#pragma once

#include <optional>
#include <vector>

#include "config/scenario.h"
#include "config/server/arguments.h"
#include "config/value.h"

/// What the flags of one vLLM or SGLang command mean in the keys of a configuration.
namespace servecast::config {

/// The half of a prefill/decode pair that a command says it is.
std::optional<Role> declared_role(ServerArguments arguments);

/// Takes the flags that have keys, and writes those for the workers of `roles`.
void write_keys(ServerArguments& arguments, std::vector<Role> roles, Value& document);

}  // namespace servecast::config
