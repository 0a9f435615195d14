#include "workload/trace_notes.h"

#include <fmt/format.h>

#include <cmath>

#include "base/spelling.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

std::string pace(const TraceNotes& notes) {
  std::string count = fmt::format("{} request{}", fmt::group_digits(notes.requests),
                                  notes.requests == 1 ? "" : "s");
  if (notes.span_ms == 0) return count;
  const double rate = notes.requests_per_second;
  return fmt::format("{} over {}, {} a second", count, rounded_time(notes.span_ms),
                     rate < 100 ? fmt::format("{:.3g}", rate) : fmt::format("{:.0f}", rate));
}

/// Whether the times are spreadsheet dates from 2001 to 2096, within a year of one another.
bool may_be_days(const GuessedMs& guess, double first_ms, const TraceNotes& notes) {
  return guess.has_fractions && first_ms >= 36'892 && first_ms < 71'590 && notes.span_ms < 366;
}

/// The unit that times read as milliseconds are more likely in; empty if they look right.
std::string_view likelier_unit(const GuessedMs& guess, double first_ms, const TraceNotes& notes) {
  // A count since 1970 gives its unit away, for any date from 2001 to 2096.
  if (const auto unit = unit_since_1970(first_ms))
    return unit == TimeUnit::kMilliseconds ? "" : name_of(*unit);
  // Otherwise only the pace can, and a few rows have none to speak of. But seconds need fractions,
  // and milliseconds seldom have them.
  const double rate = notes.requests_per_second;
  if (guess.has_fractions && !guess.is_by_format && rate > 1) return "s";
  const bool is_many = notes.requests >= 10;
  if ((is_many || guess.has_fractions) && (rate > 1000 || (rate > 100 && notes.span_ms < 60e3)))
    return "s";
  const double mean_gap_s = 1 / rate;
  if (mean_gap_s > 10'000) return "ns";
  return is_many && mean_gap_s > 60 ? "us" : "";
}

}  // namespace

std::string rounded_time(double ms) {
  if (ms < 1000) return fmt::format("{:.3g} ms", ms);
  if (ms < 120e3) return fmt::format("{:.1f} s", ms / 1e3);
  if (ms < 7200e3) return fmt::format("{:.1f} min", ms / 60e3);
  if (ms < 172'800e3) return fmt::format("{:.1f} h", ms / 3600e3);
  return fmt::format("{:.6g} days", std::round(ms / 86'400e3));
}

std::string doubt_of_unit(const GuessedMs& guess, double first_ms, const TraceNotes& notes) {
  const std::string_view unit = notes.span_ms == 0 ? "" : likelier_unit(guess, first_ms, notes);
  if (unit.empty()) return "";
  return fmt::format(
      "timestamps were read as ms, which gives {}; {}if they are in {}, add --time-unit {} "
      "(--time-unit ms confirms them)",
      pace(notes),
      may_be_days(guess, first_ms, notes)
          ? "if they are a spreadsheet's dates, add --time-unit days; "
          : "",
      unit, unit);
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
