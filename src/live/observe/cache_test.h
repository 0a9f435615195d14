#pragma once

#include <optional>
#include <string>

#include "live/observe/hit_meter.h"

namespace servecast::live::observe {

struct CacheTestOptions {
  http::Url api;
  std::optional<std::string> model{};  ///< unset, the first that it lists
  std::string api_key{};
};

/// The cached shares of prompts that cannot hit, and of prompts that must.
struct CacheTest {
  static constexpr int kUniquePrompts = 5;
  static constexpr int kRepeats = 10;
  static constexpr double kMostOfUnique = 0.15;
  static constexpr double kLeastOfRepeats = 0.8;

  double unique = 0;
  double repeated = 0;

  bool passed() const { return unique < kMostOfUnique && repeated > kLeastOfRepeats; }
};

/// Sends those prompts, running `loop` meanwhile. It goes by `meter` if that has counters, and
/// otherwise by the answers' `usage`. Throws a run error if it can tell nothing.
CacheTest test_cache(Loop& loop, HitMeter& meter, const CacheTestOptions& options);

}  // namespace servecast::live::observe
