#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/trace_format.h"
#include "base/units.h"
#include "workload/request.h"

namespace servecast::workload {

/// What the reader understood, for the user to check.
struct TraceNotes {
  struct Renaming {
    std::string column;  ///< as in the file
    std::string field;   ///< what it was read as
    bool operator==(const Renaming&) const = default;
  };
  std::vector<TraceFormat> formats;  ///< of the files, each once
  std::vector<Renaming> mapping;     ///< only the columns that do not have their field's own name
  std::string time_unit;             ///< such as `ms` or `dates`; empty without times
  Tokens block_size = 0;             ///< 0 without block ids
  std::int64_t requests = 0;
  std::int64_t skipped_rows = 0;
  double span_ms = 0;                ///< from the earliest timestamp to the latest
  double requests_per_second = 0;    ///< 0 without a span
  std::vector<std::string> classes;  ///< `Request::policy_class` counts them from 1
  int highest_dp_rank = kAnyRank;
  std::vector<std::string> warnings;
  /// Why `time_unit` is probably wrong, if it is. It is a warning only if the load uses the times.
  std::string doubt_of_unit;

  /// Adds that of one more file to `time_unit`.
  void add_time_unit(std::string_view unit);
};

/// One line such as `12031 requests over 58.9 min, 3.4 a second; mooncake, times in ms`.
std::string describe(const TraceNotes& notes);

/// Such as `58.9 min`.
std::string rounded_time(double ms);

/// What a file says of timestamps that were taken to be milliseconds.
struct GuessedMs {
  bool has_fractions = false;
  bool is_by_format = true;  ///< and not for want of any rule
};
/// Why they are probably in another unit; empty if they look right. `first_ms` is the earliest.
std::string doubt_of_unit(const GuessedMs& guess, double first_ms, const TraceNotes& notes);

}  // namespace servecast::workload
