#pragma once

#include <cstdint>
#include <string_view>

#include "base/words.h"

namespace servecast {

/// Each has a file in workload/formats.
enum class TraceFormat : std::uint8_t {
  kAuto,  ///< from each file's content
  kMooncake,
  kMooncakeDelta,
  kAgenticMooncake,
  kAppliedCompute,
  kDynamo,
  kWeka,
  kAzure,
  kVidur,
  kBurstGpt,
  kBailian,
  kAiperf,
  kTable,  ///< any CSV or JSON rows with a time and two lengths
};
inline constexpr std::string_view kTraceFormatNames =
    "auto mooncake mooncake-delta agentic_mooncake applied_compute_agentic dynamo weka azure vidur "
    "burstgpt bailian aiperf table";
constexpr std::string_view name_of(TraceFormat format) {
  return word_for(format, kTraceFormatNames);
}
static_assert(name_of(TraceFormat::kTable) == "table");

/// Days are how a spreadsheet stores a date.
enum class TimeUnit : std::uint8_t { kSeconds, kMilliseconds, kMicroseconds, kNanoseconds, kDays };
inline constexpr std::string_view kTimeUnitNames = "s ms us ns days";
constexpr std::string_view name_of(TimeUnit unit) { return word_for(unit, kTimeUnitNames); }

/// What the times of a Weka subagent's requests count from.
enum class NestedTimes : std::uint8_t { kAuto, kAbsolute, kRelative };

}  // namespace servecast
