#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/json_stream.h"

namespace servecast::report::html {

/// A stretch of the run's clock, cut into equal bins.
struct Bins {
  double start_ms = 0;
  double width_ms = 1;
  std::size_t count = 1;

  /// A time outside them belongs to the nearest.
  std::size_t of(double ms) const;
  double end_ms() const { return start_ms + width_ms * count; }
};

/// A value for each bin: the amounts added to it, over their weights or over its length.
class Line {
 public:
  Line(const Bins& bins, bool is_rate) : bins_(bins), is_rate_(is_rate), cells_(bins.count) {}

  void add(double at_ms, double amount, double weight = 1);
  /// Shares the amount and the weight among the bins that the interval covers.
  void spread(double from_ms, double to_ms, double amount, double weight = 1);
  /// Nothing for a mean over no weight.
  std::optional<double> value(std::size_t bin) const;

 private:
  struct Cell {
    double amount = 0;
    double weight = 0;
  };

  Bins bins_;
  bool is_rate_;
  std::vector<Cell> cells_;
};

/// The lines of one phase, by the names that the page knows. A line exists once it is asked for.
class Series {
 public:
  explicit Series(const Bins& bins) : bins_(bins) {}

  Line& mean(std::string_view name) { return line(name, false); }
  /// Per second. Adding the seconds that things last gives how many there are at a time.
  Line& rate(std::string_view name) { return line(name, true); }
  const Bins& bins() const { return bins_; }

  void write(JsonStream& json) const;

 private:
  Line& line(std::string_view name, bool is_rate);

  Bins bins_;
  std::map<std::string, Line, std::less<>> lines_;
};

/// With as many digits as a chart can show.
void write_rounded(JsonStream& json, std::optional<double> value);

}  // namespace servecast::report::html
