#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/progress.h"
#include "base/units.h"
#include "io/input.h"

namespace servecast::io {

/// The most that is held at once, and so the longest row.
inline constexpr std::int64_t kMaxRowBytes = 256 * kMiB;
/// Of one input, both as stored and inflated.
inline constexpr std::int64_t kMaxInputBytes = 64 * kGiB;
/// Inflated bytes for each stored one. A file of identical rows reaches about 350.
inline constexpr std::int64_t kMaxGzipExpansion = 500;

/// A window that slides over an input, inflating it if it is gzipped.
class TextStream {
 public:
  /// This many bytes after `pending()` may be read.
  static constexpr std::size_t kPadding = 64;

  TextStream(const Input& input, Progress progress);
  ~TextStream();

  /// What has been read and not yet consumed.
  std::string_view pending() const { return {buffer_.get() + begin_, end_ - begin_}; }
  void consume(std::size_t count) { begin_ += count; }
  /// Adds to `pending()`, which may move; false at the end. Errors name `line`.
  bool read_more(std::int64_t line);

  const std::string& name() const { return input_.name; }
  std::int64_t size_bytes() const { return size_bytes_; }

 private:
  struct File;

  void make_room(std::int64_t line);
  void grow(std::size_t capacity);
  std::size_t read_file(char* into, std::size_t most, std::int64_t line);
  void check_size(std::int64_t bytes) const;

  const Input& input_;
  Progress progress_;
  std::unique_ptr<File> file_;
  std::string_view unread_text_;
  std::int64_t size_bytes_ = 0;
  std::int64_t inflated_bytes_ = 0;
  std::unique_ptr<char, decltype(&std::free)> buffer_{nullptr, std::free};
  std::size_t capacity_ = 0;  // without the padding
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace servecast::io
