#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

/// Operator times that were measured on GPUs (docs/perf-data.md).
namespace servecast::perfdata {

inline constexpr std::size_t kMaxAxes = 4;

/// What was asked for has not been measured. Unlike damage, another estimator may make up for it.
class Gap : public Error {
 public:
  explicit Gap(const std::string& message) : Error(Kind::kRun, message) {}
};

/// One measurement.
struct Row {
  std::array<std::uint32_t, kMaxAxes> at{};  ///< along its table's axes
  double ms = 0;
  double watts = 0;  ///< 0 is unknown
  std::uint32_t source = 0;
  bool is_borrowed = false;
};

/// The parts of `text` between separators.
std::vector<std::string_view> fields_of(std::string_view text, char separator = '\t');

/// The file that `data import` writes, mapped into memory; python/servecast/_data/store.py has
/// the layout. Each part is checked as it is read, and damage is a run error.
class Store {
 public:
  explicit Store(std::string path);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// A line of the catalog.
  struct Record {
    const Store* store;
    std::string_view system;
    std::string_view kind;
    std::vector<std::string_view> fields;

    std::string_view at(std::size_t field) const;
    std::uint64_t number(std::size_t field) const;
  };

  const std::string& path() const { return path_; }
  /// Those about `system` and those about every system; with an empty name, all.
  std::vector<Record> records(std::string_view system) const;
  std::string_view bytes(std::uint64_t offset, std::uint64_t size) const;
  [[noreturn]] void fail_damaged() const;

 private:
  std::string path_;
  std::shared_ptr<const char> mapping_;
  std::uint64_t size_ = 0;
  std::string_view catalog_;
};

/// What one Parquet file became: slices, which are the rows of one key from one kernel.
class TableFile {
 public:
  struct Slice {
    std::string_view key;  ///< its values, between tabs
    std::string_view kernel;
    bool is_on_request = false;  ///< serves only if its kernel is asked for
    std::size_t index = 0;
  };

  /// `record` is of the kind `table`. Its store must outlive this.
  TableFile(const Store::Record& record, std::size_t axes);

  /// In order of key and then of precedence.
  std::vector<Slice> starting_with(std::string_view prefix) const;
  /// Sorted by their axes.
  std::vector<Row> rows(const Slice& slice) const;

 private:
  Slice slice(std::size_t index) const;

  const Store* store_;
  std::string_view index_;
  std::size_t slices_;
  std::size_t axes_;
  bool has_power_;
};

}  // namespace servecast::perfdata
