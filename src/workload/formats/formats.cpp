#include "workload/formats/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"
#include "io/json_rows.h"
#include "workload/formats/trace_columns.h"

namespace servecast::workload {
namespace {

#define SERVECAST_ADDRESS(value, name) &(value),
constexpr std::array kFormats = {SERVECAST_TRACE_FORMATS(SERVECAST_ADDRESS)};
#undef SERVECAST_ADDRESS

bool is_general(TraceFormat format) {
  return format == TraceFormat::kMooncake || format == TraceFormat::kMooncakeDelta ||
         format == TraceFormat::kTable;
}

bool holds_request(const io::Cell& cell) {
  io::NestedRow nested;
  return nested.parse(cell) && has_role(nested.row(), Role::kOutputLength);
}

/// As pandas writes a table in any orientation but `records`: by column, by index, or split.
bool is_whole_table(const io::Row& row) {
  const auto is_nested = [](const io::Field& field) {
    return std::holds_alternative<io::Verbatim>(field.value);
  };
  const auto is_column = [](const io::Field& field) { return is_trace_column(field.name); };
  if (row.fields.size() < 2 || !std::ranges::all_of(row.fields, is_nested)) return false;
  return std::ranges::count_if(row.fields, is_column) >= 2 ||
         (row.find("columns") != nullptr && row.find("data") != nullptr) ||
         (row.fields.front().name == "0" && holds_request(row.fields.front().value));
}

/// A header of numbers gives no sign of its separator, so a name may be the whole line.
int numbers_among_names(const io::Row& row) {
  int count = 0;
  for (const io::Field& field : row.fields) {
    for (std::size_t at = 0; at < field.name.size();) {
      const std::string_view cell =
          field.name.substr(at, field.name.find_first_of(",;\t|", at) - at);
      count += io::as_number(cell) ? 1 : 0;
      at += cell.size() + 1;
    }
  }
  return count;
}

/// Names the shapes in which a file has requests, but not one in each row.
void refuse_misshapen(const TraceFile& file, const io::Row& first) {
  const std::string name = printable(file.name());
  if (is_whole_table(first))
    fail_run(
        "{}: one object holds the whole table, but a trace has one for each request; in pandas, "
        "save it with to_json(orient=\"records\")",
        name);
  if (has_role(first, Role::kOutputLength)) return;
  for (const io::Field& field : first.fields)
    if (field.is_list && field.item_count > 0 && holds_request(first.items(field).front()))
      fail_run("{}: the rows are inside \"{}\"; save that list alone", name, printable(field.name));
  if (first.separator != 0 && numbers_among_names(first) >= 2)
    fail_run(
        "{}: the file has no header; add a first line that names its columns, such as "
        "timestamp,input_length,output_length",
        name);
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
  refuse_misshapen(file, first);
  fail_run(
      "{}:{}: this is not a trace in a known format; the columns found are: {}. A row needs a "
      "timestamp, an input_length and an output_length",
      printable(file.name()), first.line, names.empty() ? "none" : printable(columns));
}

}  // namespace

const Format& choose_format(const TraceFile& file, const io::Row& first, TraceFormat stated) {
  const auto* seen =
      std::ranges::find_if(kFormats, [&](auto* one) { return one->recognizes(first); });
  if (stated == TraceFormat::kAuto && seen == kFormats.end()) refuse_unknown(file, first);
  if (is_general(seen == kFormats.end() ? stated : (*seen)->id)) refuse_misshapen(file, first);
  if (stated == TraceFormat::kAuto) return **seen;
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
