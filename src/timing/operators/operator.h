#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "perfdata/grid.h"

/// A pass as a sum of operators, each timed from measured tables (docs/perf-data.md).
namespace servecast::timing {

using perfdata::Cost;

/// What one call works on: `count` tokens, or as many requests that each compute `length` tokens
/// after `prefix` in the cache. A decode's `length` is its context.
struct Size {
  double count = 0;
  double length = 0;
  double prefix = 0;
};

/// The speed of light: at the datasheet's rates, with nothing else to do.
struct Bound {
  double math_ms = 0;
  double memory_ms = 0;

  double ms() const { return std::max(math_ms, memory_ms); }
  Bound operator+(const Bound& other) const {
    return {math_ms + other.math_ms, memory_ms + other.memory_ms};
  }
  Bound operator*(double factor) const { return {math_ms * factor, memory_ms * factor}; }
};

using CostOf = std::function<Cost(const Size&)>;
using BoundOf = std::function<Bound(const Size&)>;

/// The time of one call. By default it takes none.
struct Kernel {
  CostOf cost = [](const Size& /*size*/) { return Cost{}; };
  BoundOf bound = [](const Size& /*size*/) { return Bound{}; };
  std::vector<std::string> tables{};  ///< the files that its rows come from
};

/// One after the other.
Kernel operator+(Kernel first, Kernel second);
Kernel operator*(Kernel kernel, double calls);
/// Side by side, so that the slower counts.
Kernel overlapped(Kernel one, Kernel other);
/// `kernel` on a share of the tokens that it is asked about.
Kernel on_share(Kernel kernel, double share);

enum class Phase : std::uint8_t { kPrefill, kDecode };

/// What sets an operator's size. The first three count all of a pass, which belongs to prefill if
/// it has any prompt tokens. The last two count one phase's part of it.
enum class Driver : std::uint8_t { kTokens, kGroupTokens, kRequests, kOwnTokens, kSequences };
inline constexpr std::size_t kDrivers = 5;

/// All calls that a pass makes of one kind. Those of one name and phase are reported together.
struct Operator {
  std::string_view name;  ///< a literal; AISimulate's, where it has the same operator
  Phase phase;
  Driver driver;
  Kernel kernel;
};

}  // namespace servecast::timing
