#include "io/json_splitter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/utf8.h"

namespace servecast::io {
namespace {

/// Follows brackets and quotes to the end of one value. Whether it is valid is the parser's job.
class Nesting {
 public:
  enum class Step : std::uint8_t { kInside, kLast, kBeyond };

  Step step(char letter) {
    if (in_string_) {
      if (!std::exchange(is_escaped_, !is_escaped_ && letter == '\\') && letter == '"')
        in_string_ = false;
      return Step::kInside;
    }
    if (depth_ == 0 && (letter == ',' || letter == ']' || letter == '\n')) return Step::kBeyond;
    if (letter == '"') in_string_ = true;
    if (letter == '{' || letter == '[') ++depth_;
    return (letter == '}' || letter == ']') && --depth_ <= 0 ? Step::kLast : Step::kInside;
  }

 private:
  int depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace

std::string_view JsonSplitter::next(Row& row) {
  const bool found = skip_to_row();
  row.line = row.number = line_;
  if (!found) {
    if (std::exchange(in_array_, false)) throw BadRow("the array never closes; the file is cut");
    return {};
  }
  if (++rows_ == 1 && !in_array_) is_indented_ = first_row_is_indented();
  const bool is_line = !in_array_ && !is_indented_;
  if (!is_line) row.number = rows_;
  const std::size_t length = is_line ? line_length() : std::max<std::size_t>(value_length(), 1);
  const std::string_view text = stream_.pending().substr(0, length);
  stream_.consume(length);
  if (!is_line) line_ += std::ranges::count(text, '\n');
  return text;
}

bool JsonSplitter::skip_to_row() {
  for (;;) {
    if (stream_.pending().size() < kByteOrderMark.size()) stream_.read_more(line_);
    const std::string_view text = stream_.pending();
    if (text.empty()) return false;
    const char letter = text.front();
    std::size_t skipped = 1;
    if (letter == '\n') {
      ++line_;
    } else if (letter == '#') {
      skipped = line_length();
    } else if (text.starts_with(kByteOrderMark)) {
      skipped = kByteOrderMark.size();
    } else if (in_array_ ? letter == ']' : letter == '[' && rows_ == 0) {
      in_array_ = !in_array_;
    } else if (letter != ' ' && letter != '\t' && letter != '\r' && (!in_array_ || letter != ',')) {
      return true;
    }
    stream_.consume(skipped);
  }
}

// A line that stops where JSON must go on is otherwise a cut row, and the next starts afresh.
bool JsonSplitter::first_row_is_indented() {
  const std::size_t length = line_length();
  if (stream_.pending().size() < length + 2) stream_.read_more(line_);
  const std::string_view line = trim(stream_.pending().substr(0, length));
  if (line == "{") return true;
  if (!line.ends_with('[') && !line.ends_with('{') && !line.ends_with(',')) return false;
  const std::string_view rest = stream_.pending().substr(length);
  return rest.starts_with("\n ") || rest.starts_with("\n\t") || rest.starts_with("\n\"") ||
         (line.ends_with('[') && stream_.name().find(".jsonl") == std::string::npos);
}

std::size_t JsonSplitter::line_length() {
  std::size_t searched = 0;
  do {
    const std::size_t end = stream_.pending().find('\n', searched);
    if (end != std::string_view::npos) return end;
    searched = stream_.pending().size();
  } while (stream_.read_more(line_));
  return searched;
}

std::size_t JsonSplitter::value_length() {
  Nesting nesting;
  std::size_t length = 0;
  do {
    for (const std::string_view text = stream_.pending(); length < text.size(); ++length) {
      const Nesting::Step step = nesting.step(text[length]);
      if (step != Nesting::Step::kInside) return length + (step == Nesting::Step::kLast ? 1 : 0);
    }
  } while (stream_.read_more(line_));
  require_utf8(stream_.pending(), stream_.name(), line_, Error::Kind::kRun);
  // Skipping this as one bad row would drop the rows inside it uncounted.
  if (stream_.pending().find('{', 1) != std::string_view::npos)
    fail_run("{}:{}: this row never closes; look for a missing quote or bracket",
             printable(stream_.name()), line_);
  in_array_ = false;
  return length;
}

}  // namespace servecast::io
