#pragma once

#include <memory>

#include "workload/formats/format.h"

namespace servecast::workload {

#define SERVECAST_DECLARE(value, name) extern const Format value;
SERVECAST_TRACE_FORMATS(SERVECAST_DECLARE)
#undef SERVECAST_DECLARE

/// A `Format::open`, for a reader that is made from the `Reading` alone.
template <typename Reader>
std::unique_ptr<FormatReader> open_reader(Reading& reading) {
  return std::make_unique<Reader>(reading);
}

/// Warns if the user gave a time unit, but the file's own was `used`; that is empty without times.
void warn_of_unused_unit(std::string_view used, const TraceOptions& options, const TraceFile& file);

/// The format in which to read a file that starts with `first`: `stated`, or for `kAuto` that of
/// the content. Throws a run error, or warns, if the two disagree or the file is not a trace.
const Format& choose_format(const TraceFile& file, const io::Row& first, TraceFormat stated);

}  // namespace servecast::workload
