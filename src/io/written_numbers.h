#pragma once

#include <optional>

#include "io/cell.h"

namespace servecast::io {

/// Reads the numbers of one file as spreadsheets write them: `0,25`, `12,000`. One that could be
/// meant either way, such as a time of `1,250` among points, is not a number.
class WrittenNumbers {
 public:
  /// `separator` is that of `Row`. Semicolons are what goes with decimal commas.
  explicit WrittenNumbers(char separator) : expects_comma_(separator == ';') {}

  /// Where a whole number is expected.
  std::optional<long double> count(const Cell& cell) const;
  /// Where there may be a fraction.
  std::optional<long double> measure(const Cell& cell);

 private:
  bool expects_comma_;
  bool has_seen_comma_ = false;
};

/// Whether the cell is text such as `1,250` or `12.000`.
bool may_have_thousands(const Cell& cell);

}  // namespace servecast::io
