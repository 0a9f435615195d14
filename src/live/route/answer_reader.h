#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace servecast::live::route {

/// The counts of an answer's `usage`.
struct Usage {
  std::optional<Tokens> prompt{};
  std::optional<Tokens> completion{};
  std::optional<Tokens> cached{};
};

/// Watches an answer go by, in pieces cut anywhere. What it cannot read it passes over.
class AnswerReader {
 public:
  explicit AnswerReader(bool is_stream = false) : is_stream_(is_stream) {}

  /// Returns how many events with output ended in these bytes.
  Tokens read(std::string_view bytes);
  /// The answer is whole.
  void finish();

  bool is_stream() const { return is_stream_; }
  bool is_between_events() const { return line_ends_ >= 2; }
  bool has_said_done() const { return has_said_done_; }
  bool has_error() const { return has_error_; }
  const Usage& usage() const { return usage_; }
  /// By its usage, or else one for each event.
  Tokens output_tokens() const { return usage_.completion.value_or(events_); }

 private:
  void keep(std::string_view bytes);
  void read_line(std::string_view line);
  void read_object(std::string_view json);

  bool is_stream_;
  std::string kept_;  // an unfinished line, or all of an answer that is no stream
  bool is_too_long_ = false;
  int line_ends_ = 2;  // in a row, at the end
  bool has_said_done_ = false;
  bool has_error_ = false;
  Usage usage_;
  Tokens events_ = 0;
};

}  // namespace servecast::live::route
