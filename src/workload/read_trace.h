#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/progress.h"
#include "base/trace_format.h"
#include "io/input.h"
#include "workload/tags.h"
#include "workload/trace.h"
#include "workload/trace_notes.h"

namespace servecast::workload {

struct AgentGraph;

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

/// Either `trace` or `graph` is set.
struct LoadedTrace {
  std::shared_ptr<const Trace> trace;
  TraceNotes notes;
  std::shared_ptr<const AgentGraph> graph{};
};

/// Reads files, and folders of them; several are merged by time. A bad one throws a run error.
LoadedTrace read_trace(std::vector<io::Input> inputs, const TraceOptions& options,
                       const Progress& progress = ignore_progress);

}  // namespace servecast::workload
