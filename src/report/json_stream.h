#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "report/json_report.h"

namespace servecast::report {

/// Writes JSON as it goes, for rows too many to hold as a document. Keys are written as given:
/// the caller sorts them.
class JsonStream {
 public:
  /// Compact, unless the value is to start in a line that is indented by `indent` spaces.
  explicit JsonStream(const Sink& sink, std::optional<std::size_t> indent = std::nullopt)
      : sink_(sink), indent_(indent) {}

  /// Starts an object or a list: `{` or `[`.
  void open(char bracket);
  void close(char bracket);
  /// Starts an item of a list.
  JsonStream& item() {
    if (!empty_) put(',');
    empty_ = false;
    if (indent_) new_line();
    return *this;
  }
  /// Starts a member of an object. `name` needs no escapes.
  JsonStream& key(std::string_view name) {
    item();
    char* at = take(name.size() + 3);
    at[0] = '"';
    std::memcpy(at + 1, name.data(), name.size());
    at[name.size() + 1] = '"';
    at[name.size() + 2] = ':';
    if (indent_) put(' ');
    return *this;
  }

  /// `text` is JSON already.
  void raw(std::string_view text) { text.copy(take(text.size()), text.size()); }
  void text(std::string_view value);
  void null() { raw("null"); }
  void integer(std::optional<std::int64_t> value);
  void real(std::optional<double> value);
  /// Null for `kNever`.
  void ms(Time time) { ms(zero_, time); }
  void ms(Time from, Time to);
  /// From now on, times are written later by so much. Durations are not.
  void shift_times(Duration by) { zero_ = Time(-by); }

  void flush();

 private:
  /// Where the next `bytes` go.
  char* take(std::size_t bytes) {
    if (size_ + bytes > buffer_.size()) grow(bytes);
    size_ += bytes;
    return buffer_.data() + size_ - bytes;
  }
  void put(char c) { *take(1) = c; }
  void grow(std::size_t bytes);
  template <typename Number>
  std::string_view spell(Number value);
  void new_line();

  const Sink& sink_;
  std::optional<std::size_t> indent_;
  bool empty_ = true;  // the innermost open object or list
  Time zero_{};
  std::vector<char> buffer_;
  std::size_t size_ = 0;  // of its part in use
};

}  // namespace servecast::report
