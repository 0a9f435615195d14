#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/json_rows.h"
#include "io/written_numbers.h"

namespace servecast::study {

/// `TTFT (ms)` as `ttft_ms`.
std::string folded_name(std::string_view name);

/// A row or a JSON object, whose fields are found by their folded names. Where several names are
/// given, the first that has a value counts. A bad value throws an `io::BadRow`.
class Record {
 public:
  using Names = std::initializer_list<std::string_view>;

  /// Both must outlive it.
  Record(const io::Row& row, io::WrittenNumbers& numbers);

  const io::Field* find(Names names) const;
  bool has(Names names) const { return find(names) != nullptr; }
  /// Even one without a value.
  bool has_column(std::string_view name) const;
  const io::Row& row() const { return *row_; }

  /// Empty if there is none.
  std::string text(Names names) const;
  bool is_true(Names names) const;
  /// From 0 to `most`.
  std::optional<double> number(Names names, double most = 1e19) const;
  std::optional<double> count(Names names, double most) const;
  long double measure(const io::Field& field) const;
  /// A time under one of `stems` with a unit after it, such as `ttft_s`.
  std::optional<long double> time_ms(Names stems) const;
  std::vector<double> numbers(std::string_view name) const;

  /// One without fields if there is none.
  Record object(std::string_view name) const;
  Record object(std::string_view name, const io::Cell& cell) const;
  std::span<const io::Cell> items(std::string_view name) const;

 private:
  const io::Row* row_;
  io::WrittenNumbers* numbers_;
  std::vector<std::string> names_;
  std::shared_ptr<io::NestedRow> nested_;  // what `row_` is in, if this is an object of another
};

}  // namespace servecast::study
