#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
  JsonStream& item();
  /// Starts a member of an object. `name` needs no escapes.
  JsonStream& key(std::string_view name);

  /// `text` is JSON already.
  void raw(std::string_view text) { buffer_ += text; }
  void text(std::string_view value);
  void null() { raw("null"); }
  void integer(std::optional<std::int64_t> value);
  void real(std::optional<double> value);
  /// Null for `kNever`.
  void ms(Time time) { ms(Time{}, time); }
  void ms(Time from, Time to);

  void flush();

 private:
  void new_line();

  const Sink& sink_;
  std::optional<std::size_t> indent_;
  bool empty_ = true;  // the innermost open object or list
  std::string buffer_;
};

}  // namespace servecast::report
