#include "workload/read_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "base/time.h"
#include "io/folder.h"
#include "io/rows.h"
#include "workload/formats/formats.h"
#include "workload/formats/table_reader.h"
#include "workload/formats/values.h"
#include "workload/trace_builder.h"

namespace servecast::workload {
namespace {

std::string rounded_time(double ms) {
  if (ms < 1000) return fmt::format("{:.3g} ms", ms);
  if (ms < 120e3) return fmt::format("{:.1f} s", ms / 1e3);
  if (ms < 7200e3) return fmt::format("{:.1f} min", ms / 60e3);
  if (ms < 172'800e3) return fmt::format("{:.1f} h", ms / 3600e3);
  return fmt::format("{:.6g} days", std::round(ms / 86'400e3));
}

std::string pace(const TraceNotes& notes) {
  std::string count = fmt::format("{} request{}", notes.requests, notes.requests == 1 ? "" : "s");
  if (notes.span_ms == 0) return count;
  const double rate = notes.requests_per_second;
  return fmt::format("{} over {}, {} a second", count, rounded_time(notes.span_ms),
                     rate < 100 ? fmt::format("{:.3g}", rate) : fmt::format("{:.0f}", rate));
}

/// The unit that times read as milliseconds are more likely in; empty if they look right.
std::string_view likelier_unit(double first_ms, const TraceNotes& notes) {
  if (notes.span_ms == 0) return "";
  // A count since 1970 gives its unit away, for any date from 2001 to 2096.
  if (const auto unit = unit_since_1970(first_ms))
    return unit == TimeUnit::kMilliseconds ? "" : name_of(*unit);
  // Otherwise only the pace can, and a few rows have none to speak of.
  const bool is_many = notes.requests >= 10;
  const double rate = notes.requests_per_second;
  if (is_many && (rate > 1000 || (rate > 100 && notes.span_ms < 60e3))) return "s";
  const double mean_gap_s = 1 / rate;
  if (mean_gap_s > 10'000) return "ns";
  return is_many && mean_gap_s > 60 ? "us" : "";
}

void check_time_unit(const std::string& name, double first_ms, TraceNotes& notes) {
  const std::string_view unit = likelier_unit(first_ms, notes);
  if (unit.empty()) return;
  notes.doubt_of_unit = fmt::format(
      "{}: timestamps were read as ms, which gives {}; if they are in {}, add --time-unit {} "
      "(--time-unit ms confirms them)",
      name, pace(notes), unit, unit);
}

struct Files {
  std::vector<io::Input> inputs;
  std::vector<std::string> relative_paths;
};

Files expand_folders(std::vector<io::Input> inputs, TraceFormat format) {
  Files files;
  for (io::Input& input : inputs) {
    if (input.text || !io::is_folder(input.name)) {
      files.relative_paths.push_back(input.name.substr(input.name.rfind('/') + 1));
      files.inputs.push_back(std::move(input));
      continue;
    }
    const auto paths = io::row_files_in(input.name, format != TraceFormat::kWeka);
    if (paths.empty())
      fail_run("{}: the folder holds no .json, .jsonl or .csv file", printable(input.name));
    for (const std::string& path : paths) {
      files.inputs.push_back({std::filesystem::path(input.name) / path});
      files.relative_paths.push_back(path);
    }
  }
  return files;
}

/// Hands each file to the reader of its format.
class Readers {
 public:
  explicit Readers(Reading& reading) : reading_(reading) {}

  void read(TraceFile& file, io::RowReader& rows) {
    io::Row first;
    if (!peek(file, rows, first)) {
      file.warn("the file has no rows");
      return;
    }
    const Format& format = choose_format(file, first, reading_.options.format);
    if (format.is_flat) reading_.builder.expect(rows.size_bytes());
    reader_of(format, file).read(file);
  }

  std::shared_ptr<const AgentGraph> finish() {
    for (const Open& open : open_)
      if (auto graph = open.reader->finish()) return graph;
    return nullptr;
  }

 private:
  struct Open {
    const Format* format;
    std::unique_ptr<FormatReader> reader;
  };

  /// Finds the first row that is well formed, and leaves it to be read again.
  bool peek(const TraceFile& file, io::RowReader& rows, io::Row& first) {
    for (;;) {
      try {
        if (!rows.read(first)) return false;
        rows.unread();
        return true;
      } catch (const io::BadRow& bad) {
        reading_.bad_rows.report(file.place_of(first), bad.what());
      }
    }
  }

  FormatReader& reader_of(const Format& format, const TraceFile& file) {
    const auto found = std::ranges::find(open_, &format, &Open::format);
    if (found != open_.end()) return *found->reader;
    if (!open_.empty() && !(format.is_flat && open_.front().format->is_flat))
      fail_run("{}: a trace in the format {} cannot be merged with one in {}; replay them apart",
               printable(file.name()), name_of(format.id), name_of(open_.front().format->id));
    reading_.notes.formats.push_back(format.id);
    open_.push_back({&format, format.open(reading_)});
    return *open_.back().reader;
  }

  Reading& reading_;
  std::vector<Open> open_;
};

std::string files_of(const Reading& reading) {
  return printable(reading.inputs.front().name) + (reading.inputs.size() > 1 ? " and more" : "");
}

/// Adds the rate to the notes, and checks that it makes sense if the run `uses_times`.
void note_pace(const Reading& reading, double first_ms, bool uses_times) {
  TraceNotes& notes = reading.notes;
  if (notes.span_ms > 0) notes.requests_per_second = notes.requests * 1000 / notes.span_ms;
  if (reading.assumed_ms) check_time_unit(files_of(reading), first_ms, notes);
  if (!uses_times) return;
  if (notes.span_ms > kMaxRunMs)
    fail_run(
        "{}: the timestamps span {}, longer than a run can be; give their unit with --time-unit",
        files_of(reading), rounded_time(notes.span_ms));
  if (!notes.doubt_of_unit.empty()) notes.warnings.push_back(notes.doubt_of_unit);
}

std::shared_ptr<const Trace> finish_sessions(const Reading& reading) {
  auto [trace, first_ms, span_ms] = reading.builder.finish();
  if (trace.turns.empty() && reading.bad_rows.count() > 0)
    fail_run("every row is bad; the first is {}", reading.bad_rows.first());
  if (trace.turns.empty())
    fail_run("{}: the trace is empty; it needs a row per request", files_of(reading));
  TraceNotes& notes = reading.notes;
  notes.requests = std::ssize(trace.turns);
  notes.span_ms = span_ms;
  notes.block_size = trace.block_size;
  notes.classes = trace.tags.class_names();
  notes.highest_dp_rank = trace.tags.highest_dp_rank();
  // A closed loop takes nothing from timestamps but the gaps within sessions.
  note_pace(reading, first_ms,
            reading.options.start_times != StartTimes::kUnused ||
                trace.turns.size() > trace.sessions.size());
  return std::make_shared<const Trace>(std::move(trace));
}

LoadedTrace read_files(const Files& files, const TraceOptions& options, const Progress& progress) {
  BadRows bad_rows(files.inputs, options.skip_bad_rows);
  TraceBuilder builder(options, bad_rows);
  LoadedTrace loaded;
  TraceNotes& notes = loaded.notes;
  Reading reading{files.inputs, options, bad_rows, builder, notes};
  Readers readers(reading);
  for (std::uint32_t input = 0; input < files.inputs.size(); ++input) {
    const auto rows = io::open_rows(files.inputs[input], progress, is_trace_column);
    TraceFile file(reading, input, files.relative_paths[input], *rows);
    readers.read(file, *rows);
  }
  loaded.graph = readers.finish();
  if (loaded.graph)
    note_pace(reading, 0, true);
  else
    loaded.trace = finish_sessions(reading);
  notes.skipped_rows = bad_rows.count();
  if (notes.skipped_rows > 0)
    notes.warnings.push_back(fmt::format("skipped {} bad row{}; the first is {}", bad_rows.count(),
                                         bad_rows.count() == 1 ? "" : "s", bad_rows.first()));
  return loaded;
}

}  // namespace

LoadedTrace read_trace(std::vector<io::Input> inputs, const TraceOptions& options,
                       const Progress& progress) {
  ensure(!inputs.empty(), "a trace has an input");
  const Files files = expand_folders(std::move(inputs), options.format);
  try {
    return read_files(files, options, progress);
  } catch (const OtherFormat& other) {
    for (const io::Input& input : files.inputs)
      if (!input.text && !std::filesystem::is_regular_file(input.name))
        fail_run(
            "{}: the trace turns out to be {}, and a pipe cannot be read again; set "
            "traffic.source.format to that",
            printable(input.name), name_of(other.format));
    TraceOptions corrected = options;
    corrected.format = other.format;
    return read_files(files, corrected, progress);
  }
}

void TraceNotes::add_time_unit(std::string_view unit) {
  if (!unit.empty() && (" " + time_unit + " ").find(fmt::format(" {} ", unit)) == std::string::npos)
    time_unit.append(time_unit.empty() ? "" : " and ").append(unit);
}

std::string describe(const TraceNotes& notes) {
  std::string text = pace(notes);
  for (const TraceFormat& format : notes.formats)
    text.append(&format == notes.formats.data() ? "; " : " and ").append(name_of(format));
  if (!notes.time_unit.empty()) text += ", times in " + notes.time_unit;
  for (const TraceNotes::Renaming& renaming : notes.mapping)
    text += fmt::format("{} {} as {}", &renaming == notes.mapping.data() ? "; read" : ",",
                        printable(renaming.column), renaming.field);
  return text;
}

}  // namespace servecast::workload
