#pragma once

#include <cstdint>
#include <string_view>

#include "base/words.h"

/// A file of workload/formats defines a `Format` of each value's name. The first that recognizes a
/// file has it, so the particular come before the general.
#define SERVECAST_TRACE_FORMATS(X)              \
  X(kWeka, "weka")                              \
  X(kDynamo, "dynamo")                          \
  X(kAgenticMooncake, "agentic_mooncake")       \
  X(kAppliedCompute, "applied_compute_agentic") \
  X(kAiperf, "aiperf")                          \
  X(kBailian, "bailian")                        \
  X(kAzure, "azure")                            \
  X(kVidur, "vidur")                            \
  X(kBurstGpt, "burstgpt")                      \
  X(kMooncake, "mooncake")                      \
  X(kMooncakeDelta, "mooncake-delta")           \
  X(kTable, "table")

namespace servecast {

/// `kAuto` goes by each file's content.
enum class TraceFormat : std::uint8_t { kAuto, SERVECAST_TRACE_FORMATS(SERVECAST_VALUE) };
inline constexpr std::string_view kTraceFormatNames =
    "auto" SERVECAST_TRACE_FORMATS(SERVECAST_SPACE_AND_NAME);
constexpr std::string_view name_of(TraceFormat format) {
  return word_for(format, kTraceFormatNames);
}

/// Days are how a spreadsheet stores a date.
enum class TimeUnit : std::uint8_t { kSeconds, kMilliseconds, kMicroseconds, kNanoseconds, kDays };
inline constexpr std::string_view kTimeUnitNames = "s ms us ns days";
constexpr std::string_view name_of(TimeUnit unit) { return word_for(unit, kTimeUnitNames); }

/// What the times of a Weka subagent's requests count from.
enum class NestedTimes : std::uint8_t { kAuto, kAbsolute, kRelative };

}  // namespace servecast
