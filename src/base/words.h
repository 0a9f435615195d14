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
