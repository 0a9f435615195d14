#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/descriptor.h"
#include "live/net/loop.h"
#include "live/route/answer_reader.h"
#include "live/route/options.h"
#include "live/route/prompt.h"

namespace servecast::live::route {

/// Writes a Mooncake trace: a line of lengths, hashes and hints for each choice of a request.
class Recorder {
 public:
  /// What a hash id covers. It is Mooncake's, so that `predict` need not be told.
  static constexpr Tokens kTraceBlock = 512;

  /// Throws a run error if the file has content, or cannot be made.
  Recorder(Loop& loop, const std::string& path, Tokens run_length, decltype(Options::log) log);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  void add(Time arrival, const Inquiry& inquiry, const AnswerReader& answer);
  /// Its client gave up before the first byte of the answer.
  void add_unanswered(Time arrival, const Inquiry& inquiry);

 private:
  void append(Time arrival, const Inquiry& inquiry, std::optional<Tokens> counted, Tokens output);
  void append_ids(const Prompt& prompt, Tokens length, double ratio);
  void append_hints(const Inquiry& inquiry);
  void flush();

  std::string path_;
  io::Descriptor file_;
  Tokens run_length_;
  decltype(Options::log) log_;
  /// Never written, so that nobody can test a guess at a prompt against the trace.
  std::uint64_t secret_;
  /// Estimated tokens for each real one. It is settled once, or equal texts would be cut unequally.
  std::optional<double> estimate_ratio_;
  std::int64_t answers_ = 0;
  std::int64_t output_tokens_ = 0;  // of their first choices
  std::string lines_;
  std::int64_t written_ = 0;
  Timer flusher_;
};

}  // namespace servecast::live::route
