#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "live/observe/lines.h"

namespace servecast::live::observe {

struct Options {
  using Print = std::function<void(std::string_view lines)>;

  std::vector<events::Source> sources{};
  std::vector<http::Url> metrics{};
  Duration window = std::chrono::seconds(30);
  /// Unset, it goes on until a signal; or, with a test, until that is over.
  std::optional<Duration> duration{};
  std::optional<CacheTestOptions> test{};
  bool shows_blocks = false;

  Print show{};  ///< what happens
  Print warn{};
  Print log{};  ///< if set, a line for each batch
};

/// Follows KV events and cache counters. SIGINT and SIGTERM end that early.
Findings observe(const Options& options);

}  // namespace servecast::live::observe
