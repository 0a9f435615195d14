#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "routing/policy.h"

namespace servecast::live::route {

/// What a worker's `/metrics` says, shared evenly among its ranks.
struct WorkerPage {
  std::optional<routing::Metrics> load{};
  std::optional<std::int64_t> kv_tokens{};  ///< that its cache holds
  std::optional<double> hit_rate{};
};

/// Knows vLLM's and SGLang's names. The worker takes requests as `ranks` targets.
WorkerPage read_worker_page(std::string_view text, int ranks);

}  // namespace servecast::live::route
