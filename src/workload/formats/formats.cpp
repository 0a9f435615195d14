#include "workload/formats/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::workload {
namespace {

#define SERVECAST_ADDRESS(value, name) &(value),
constexpr std::array kFormats = {SERVECAST_TRACE_FORMATS(SERVECAST_ADDRESS)};
#undef SERVECAST_ADDRESS

bool is_general(TraceFormat format) {
  return format == TraceFormat::kMooncake || format == TraceFormat::kMooncakeDelta ||
         format == TraceFormat::kTable;
}

[[noreturn]] void refuse_unknown(const TraceFile& file, const io::Row& first) {
  std::vector<std::string_view> names;
  names.reserve(first.fields.size());
  for (const io::Field& field : first.fields) names.push_back(field.name);
  const std::string columns = fmt::format("{}", fmt::join(names, ", "));
  const std::string words = lower_case(columns);
  const auto has = [&](std::string_view word) { return words.find(word) != std::string::npos; };
  if (has("throughput") || has("mean_ttft") || has("median_ttft"))
    fail_run(
        "{}: this file holds a benchmark's results, summed over requests, and cannot be replayed. "
        "Give a file with a row for each request, such as AIPerf's profile_export.jsonl, or give "
        "the load as --isl, --osl and --concurrency",
        printable(file.name()));
  fail_run(
      "{}:{}: this is not a trace in a known format; the columns found are: {}. A row needs a "
      "timestamp, an input_length and an output_length",
      printable(file.name()), first.line, names.empty() ? "none" : printable(columns));
}

}  // namespace

const Format& choose_format(const TraceFile& file, const io::Row& first, TraceFormat stated) {
  const auto* seen =
      std::ranges::find_if(kFormats, [&](auto* one) { return one->recognizes(first); });
  if (stated == TraceFormat::kAuto) {
    if (seen == kFormats.end()) refuse_unknown(file, first);
    return **seen;
  }
  const auto* named = std::ranges::find(kFormats, stated, &Format::id);
  if (seen == kFormats.end() || seen == named) return **named;
  // A graph's first rows may wait for nothing, and so look like any others.
  if (is_general((*seen)->id) && (is_general(stated) || stated == TraceFormat::kAgenticMooncake))
    return **named;

  const std::string conflict = fmt::format(
      "traffic.source.format is {}, but the content is that of {}; remove the key or correct it",
      name_of(stated), name_of((*seen)->id));
  if (!is_general(stated) || !kTable.recognizes(first))
    fail_run("{}: {}", printable(file.name()), conflict);
  file.warn(conflict + ", as times and sessions may be misread");
  return **named;
}

void warn_of_unused_unit(std::string_view used, const TraceOptions& options,
                         const TraceFile& file) {
  if (!options.time_unit || used == name_of(*options.time_unit)) return;
  file.warn(used.empty()
                ? "--time-unit has no effect: the file has no times"
                : fmt::format("--time-unit has no effect: the file gives its times in {}", used));
}

void TraceFile::warn(std::string_view text) const {
  reading_.notes.warnings.push_back(fmt::format("{}: {}", printable(name()), text));
}

}  // namespace servecast::workload
