#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace servecast::fuzz {

/// One change that is likely to leave JSON, YAML and CSV well formed, which a change of bytes
/// seldom does. With `sets_keys` it may add a `--set` of any key of the schema.
std::string mutate_text(std::string text, std::uint64_t seed, bool sets_keys);

}  // namespace servecast::fuzz
