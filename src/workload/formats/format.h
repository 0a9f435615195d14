#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/rows.h"
#include "workload/read_trace.h"
#include "workload/trace_builder.h"

/// A trace format is one file that defines a `Format`. base/trace_format.h lists it.
namespace servecast::workload {

/// What the readers of one trace share.
struct Reading {
  std::span<const io::Input> inputs;  ///< every file, with folders expanded
  const TraceOptions& options;
  BadRows& bad_rows;
  TraceBuilder& builder;  ///< takes the rows of a format that is not a graph
  TraceNotes& notes;
  std::optional<GuessedMs> guessed_ms{};  ///< set if timestamps were bare numbers, read as ms
};

/// One file of a trace, open at its first row.
class TraceFile {
 public:
  TraceFile(Reading& reading, std::uint32_t input, std::string_view relative_path,
            io::RowReader& rows)
      : reading_(reading), input_(input), relative_path_(relative_path), rows_(rows) {}

  const std::string& name() const { return reading_.inputs[input_].name; }
  /// Within the folder that was given, or else the file's own name.
  std::string_view relative_path() const { return relative_path_; }
  /// Adds a warning that starts with the file's name.
  void warn(std::string_view text) const;

  /// Calls `read(const io::Row&, RowPlace)` for each row. If that throws `io::BadRow`, the row is
  /// reported to `Reading::bad_rows`.
  template <typename Read>
  void each_row(Read read) {
    each([&](io::Row& row) { return rows_.read(row) && (read(row, place_of(row)), true); });
  }
  /// The same with `read(std::string_view json, RowPlace)`, for a reader that parses rows itself.
  /// The text is padded for simdjson.
  template <typename Read>
  void each_text(Read read) {
    each([&](io::Row& row) {
      const std::string_view text = rows_.read_text(row);
      return !text.empty() && (read(text, place_of(row)), true);
    });
  }

  RowPlace place_of(const io::Row& row) const {
    return {input_, static_cast<std::uint32_t>(row.line), static_cast<std::uint32_t>(row.number)};
  }

 private:
  template <typename Step>
  void each(Step step) {
    for (io::Row row;;) {
      try {
        if (!step(row)) return;
      } catch (const io::BadRow& bad) {
        reading_.bad_rows.report(place_of(row), bad.what());
      }
    }
  }

  Reading& reading_;
  std::uint32_t input_;
  std::string_view relative_path_;
  io::RowReader& rows_;
};

/// Reads the files of one trace that are in one format.
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  virtual void read(TraceFile& file) = 0;
  /// Follows the last file. Null if the rows went to the builder. Otherwise it has set the notes'
  /// `requests`, `span_ms`, `block_size`, `time_unit`, `classes` and `highest_dp_rank`.
  virtual std::shared_ptr<const AgentGraph> finish() { return nullptr; }
};

struct Format {
  TraceFormat id;
  /// Whether a file that starts with this row is in the format.
  bool (*recognizes)(const io::Row& first);
  std::unique_ptr<FormatReader> (*open)(Reading& reading);
  /// Its reader only adds rows to the builder, so files of other such formats merge with it.
  bool is_flat = false;
};

}  // namespace servecast::workload
