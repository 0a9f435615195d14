#pragma once

#include <optional>
#include <string_view>

namespace servecast::study::launch {

/// The reason of a key that only steers servecast. Launch files do not mention those.
inline constexpr std::string_view kNotASetting = "steers the simulator";

/// Why no server or benchmark has an option for `key`, which is within its role if it has one.
/// Nothing if one should have.
std::optional<std::string_view> why_no_flag(std::string_view key);

}  // namespace servecast::study::launch
