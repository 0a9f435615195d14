#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What a shell may offer for the parts of a configuration.
namespace servecast::cli {

/// The values of the shorthand flag `name`, if they can be listed.
std::vector<std::string> flag_values(std::string_view name);

/// Every key, and `KEY=VALUE` for each value that can be listed.
std::vector<std::string> key_settings();
/// The same, and before them the shorthand flags without their dashes.
std::vector<std::string> flag_and_key_settings();

}  // namespace servecast::cli
