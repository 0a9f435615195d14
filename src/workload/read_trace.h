#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "io/input.h"
#include "workload/tags.h"
#include "workload/trace.h"

namespace servecast::workload {

struct AgentGraph;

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
/// What `traffic.source.format` calls it.
std::string_view name_of(TraceFormat format);

/// What the times of a Weka subagent's requests count from.
enum class NestedTimes : std::uint8_t { kAuto, kAbsolute, kRelative };
enum class TimeUnit : std::uint8_t { kSeconds, kMilliseconds, kMicroseconds, kNanoseconds };

/// What the load asks of the first row of each session.
enum class StartTimes : std::uint8_t {
  kRequired,  ///< an open loop: a row without a time is bad
  kUnused,    ///< a closed loop
};

struct TraceOptions {
  TraceFormat format = TraceFormat::kAuto;
  /// Unset, it is the file's own or else the format's.
  std::optional<Tokens> block_size{};
  /// Of times whose column name gives none. Unset, it is the format's, and is checked for sense.
  std::optional<TimeUnit> time_unit{};
  StartTimes start_times = StartTimes::kRequired;
  bool skip_bad_rows = false;
  NestedTimes nested_times = NestedTimes::kAuto;
  std::vector<DeclaredClass> classes{};
};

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

/// Either `trace` or `graph` is set.
struct LoadedTrace {
  std::shared_ptr<const Trace> trace;
  TraceNotes notes;
  std::shared_ptr<const AgentGraph> graph{};
};

/// Reads files, and folders of them; several are merged by time. A bad one throws a run error.
LoadedTrace read_trace(std::vector<io::Input> inputs, const TraceOptions& options,
                       const Progress& progress = ignore_progress);

/// One line such as `12031 requests over 58.9 min, 3.4 a second; mooncake, times in ms`.
std::string describe(const TraceNotes& notes);

}  // namespace servecast::workload
