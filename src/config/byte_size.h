#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace servecast::config {

/// Reads `256GiB`, `1.5 TB` or a number of bytes, in any case. `GB` is 10^9; `G` and `Gi` are as in
/// Kubernetes.
std::optional<std::int64_t> parse_bytes(std::string_view text);

/// Text that reads back as exactly `bytes`.
std::string spell_bytes(std::int64_t bytes);

}  // namespace servecast::config
