#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/field.h"
#include "config/value.h"

namespace servecast::config {

/// The values that a search may give a key. Numbers are in rising order.
class Domain {
 public:
  /// `values` are not empty.
  explicit Domain(std::vector<Value> values);

  /// Whether `written` is `{choices: ...}` or `{range: ...}`.
  static bool is_domain(const Value& written);
  /// Reads one, or a plain value. `field`, if there is one, checks the values. Throws a usage
  /// error.
  static Domain read(const Value& written, const std::string& key, const Field* field);

  std::uint32_t size() const { return size_; }
  Value at(std::uint32_t index) const;
  /// Of an ordered domain.
  double number_at(std::uint32_t index) const {
    return values_.empty() ? min_ + (step_ * index) : values_[index].as_number().value_or(0);
  }
  bool is_ordered() const { return is_ordered_; }
  /// A continuous range is a fine grid, of which an enumeration takes every so many points.
  std::uint32_t stride() const { return stride_; }
  std::uint32_t coarse_size() const { return ((size_ - 1) / stride_) + 1; }

 private:
  Domain() = default;
  static Domain read_range(const Value& written, const std::string& key, const Field* field);

  std::vector<Value> values_;  // or else `size_` steps
  double min_ = 0;
  double step_ = 0;
  bool is_integer_ = false;
  bool is_ordered_ = true;
  std::uint32_t size_ = 0;
  std::uint32_t stride_ = 1;
  Place place_;
};

/// The row of the schema for a dotted key, with its role; null if there is none.
const Field* find_field(std::string_view key);

}  // namespace servecast::config
