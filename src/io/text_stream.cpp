#include "io/text_stream.h"

#include <sys/stat.h>
#include <zlib-ng.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::io {
namespace {

constexpr std::size_t kWindowBytes = std::size_t{64} << 10;
// Room that is not read into costs nothing, but growing step by step copies a long row many times.
constexpr std::size_t kLongRowBytes = 16 * kMiB;
// Reads of at least twice this size bypass zlib's own buffer.
constexpr unsigned kZlibBufferBytes = 16U << 10;
// So little does no harm, however well it was compressed.
constexpr std::int64_t kFreelyInflatedBytes = 64 * kMiB;

}  // namespace

struct TextStream::File {
  explicit File(const std::string& path) : gz(zng_gzopen(path.c_str(), "rbe")) {
    if (!gz && path == "-") fail_run("cannot read -: for standard input, give /dev/stdin");
    if (!gz) fail_run("cannot read {}: {}", printable(path), std::strerror(errno));
    zng_gzbuffer(gz, kZlibBufferBytes);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { zng_gzclose(gz); }

  gzFile gz;
};

TextStream::TextStream(const Input& input, Progress progress)
    : input_(input), progress_(std::move(progress)) {
  grow(kWindowBytes);
  if (input.text) {
    unread_text_ = *input.text;
    size_bytes_ = std::ssize(unread_text_);
    return;
  }
  file_ = std::make_unique<File>(input.name);
  struct stat status{};
  if (::stat(input.name.c_str(), &status) == 0) size_bytes_ = status.st_size;
  check_size(size_bytes_);
}

TextStream::~TextStream() = default;

bool TextStream::read_more(std::int64_t line) {
  make_room(line);
  char* const into = buffer_.get() + end_;
  // Small reads are still in the processor's cache when they are parsed, and leave little to move.
  const std::size_t room = std::min(capacity_ - end_, std::max(kWindowBytes, end_ / 4));
  std::size_t count = 0;
  if (file_) {
    count = read_file(into, room, line);
  } else {
    count = unread_text_.copy(into, room);
    unread_text_.remove_prefix(count);
    progress_("reading", 1 - std::ssize(unread_text_) / std::max<double>(size_bytes_, 1));
  }
  end_ += count;
  std::memset(buffer_.get() + end_, 0, kPadding);
  return count > 0;
}

void TextStream::make_room(std::int64_t line) {
  std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  if (end_ < capacity_) return;
  if (end_ >= kMaxRowBytes)
    fail_run("{}:{}: a row is over the limit of {} MiB; write one row a line",
             printable(input_.name), line, kMaxRowBytes / kMiB);
  grow(std::max(2 * capacity_, kLongRowBytes));
}

// A vector would clear the new pages and copy the old, which costs as much as parsing a long row.
void TextStream::grow(std::size_t capacity) {
  char* const old = buffer_.release();
  char* const grown = static_cast<char*>(std::realloc(old, capacity + kPadding));
  buffer_.reset(grown ? grown : old);
  if (!grown) throw std::bad_alloc();
  capacity_ = capacity;
}

std::size_t TextStream::read_file(char* into, std::size_t most, std::int64_t line) {
  const int count = zng_gzread(file_->gz, into, most);
  const int system_error = errno;
  const std::int64_t stored_bytes = size_bytes_ > 0 ? zng_gzoffset(file_->gz) : 0;
  // Before the checks, so that a read cut short by a signal is reported as that.
  progress_("reading", size_bytes_ > 0 ? 1.0 * stored_bytes / size_bytes_ : 0);
  int error = Z_OK;
  zng_gzerror(file_->gz, &error);
  if (error == Z_ERRNO)
    fail_run("cannot read {}: {}", printable(input_.name), std::strerror(system_error));
  if (error != Z_OK)
    fail_run("{}: the gzip data {} after line {}; copy or compress the file again",
             printable(input_.name), error == Z_BUF_ERROR ? "is cut short" : "is damaged",
             line - 1);
  inflated_bytes_ += count;
  check_size(inflated_bytes_);
  if (stored_bytes > 0 &&
      inflated_bytes_ > std::max(kFreelyInflatedBytes, kMaxGzipExpansion * stored_bytes))
    fail_run("{}: the gzip data expands past the limit of {} times; if it is sound, unzip it first",
             printable(input_.name), kMaxGzipExpansion);
  return count;
}

void TextStream::check_size(std::int64_t bytes) const {
  if (bytes > kMaxInputBytes)
    fail_run("{}: the file is over the limit of {} GiB; give a part of it", printable(input_.name),
             kMaxInputBytes / kGiB);
}

}  // namespace servecast::io
