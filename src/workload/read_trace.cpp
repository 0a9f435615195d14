#include "workload/read_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "base/time.h"
#include "io/folder.h"
#include "io/rows.h"
#include "workload/formats/formats.h"
#include "workload/formats/table_reader.h"
#include "workload/trace_builder.h"

namespace servecast::workload {
namespace {

struct Files {
  std::vector<io::Input> inputs;
  std::vector<std::string> relative_paths;
  std::vector<std::string> warnings;
};

void warn_of_folder(const std::string& name, const io::FolderFiles& found,
                    std::vector<std::string>& warnings) {
  if (const std::size_t count = found.others.size(); count > 0)
    warnings.push_back(fmt::format(
        "{}: {}{} not read, as the name is not that of a trace; to replay a file, give its path",
        printable(name), printable(found.others.front()),
        count == 1 ? " was" : fmt::format(" and {} more were", count - 1)));
  const auto twin = std::ranges::find_if(found.with_rows, [&](const std::string& path) {
    return std::ranges::binary_search(found.with_rows, path + ".gz");
  });
  if (twin != found.with_rows.end())
    warnings.push_back(
        fmt::format("{0}: both {1} and {1}.gz were read; if they are copies, keep one",
                    printable(name), printable(*twin)));
}

Files expand_folders(std::vector<io::Input> inputs, TraceFormat format) {
  Files files;
  for (io::Input& input : inputs) {
    if (input.text || !io::is_folder(input.name)) {
      files.relative_paths.push_back(input.name.substr(input.name.rfind('/') + 1));
      files.inputs.push_back(std::move(input));
      continue;
    }
    const io::FolderFiles found = io::files_in(input.name, format != TraceFormat::kWeka);
    if (found.with_rows.empty())
      fail_run("{}: the folder holds no .json, .jsonl or .csv file", printable(input.name));
    warn_of_folder(input.name, found, files.warnings);
    for (const std::string& path : found.with_rows) {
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
  if (reading.guessed_ms) notes.doubt_of_unit = doubt_of_unit(*reading.guessed_ms, first_ms, notes);
  if (!notes.doubt_of_unit.empty()) notes.doubt_of_unit.insert(0, files_of(reading) + ": ");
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
  if (std::string repeats = reading.builder.describe_repeated_ids(); !repeats.empty())
    notes.warnings.push_back(std::move(repeats));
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
  notes.warnings = files.warnings;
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

}  // namespace servecast::workload
