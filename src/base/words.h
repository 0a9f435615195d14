#pragma once

#include <cstddef>
#include <string_view>

namespace servecast {

/// The name of an enum's `value`, from all its `names` in order, separated by spaces.
template <typename Enum>
constexpr std::string_view word_for(Enum value, std::string_view names) {
  for (auto index = static_cast<std::size_t>(value); index > 0; --index)
    names.remove_prefix(names.find(' ') + 1);
  return names.substr(0, names.find(' '));
}

}  // namespace servecast

/// Policies and formats are registered in lists: macros that call `X(kValue, "name", ...)` for
/// each. The enum, the names that the schema takes and the table of makers all come from the one
/// list.
#define SERVECAST_VALUE(value, ...) value,
#define SERVECAST_SPACE_AND_NAME(value, name, ...) " " name
#define SERVECAST_NAMES(list) std::string_view(list(SERVECAST_SPACE_AND_NAME)).substr(1)
