#include "io/rows.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/csv_rows.h"
#include "io/json_rows.h"
#include "io/text_stream.h"
#include "io/utf8.h"

namespace servecast::io {
namespace {

/// Looks at a few lines, as the first of JSON Lines may be cut.
bool starts_as_json(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  for (int lines = 0; lines < 3; text.remove_prefix(std::min(text.find('\n'), text.size()))) {
    const std::size_t start = text.find_first_not_of(" \t\r\n");
    if (start == std::string_view::npos) return lines == 0;
    text.remove_prefix(start);
    const std::size_t inside = text.starts_with('[') ? text.find_first_not_of(" \t\r\n", 1) : 0;
    if (inside == std::string_view::npos || text[inside] == '{' || text[inside] == ']') return true;
    if (!text.starts_with('#')) ++lines;
  }
  return false;
}

/// Names what logs are often kept in, for which "save it as UTF-8" would be no remedy.
void refuse_containers(const TextStream& stream) {
  struct Signature {
    std::string_view bytes;
    std::string_view cause;
    std::size_t offset = 0;
  };
  constexpr auto kSignatures = std::to_array<Signature>({
      {"PAR1\x15", "a Parquet file; save its rows as CSV or JSON Lines"},
      {"PK\x03\x04", "a zip archive or a workbook; unzip it, or save the sheet as CSV"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; decompress it, or use gzip"},
      {"\xFD\x37zXZ", "compressed with xz; decompress it, or use gzip"},
      {"1AY&SY", "compressed with bzip2; decompress it, or use gzip", 4},
      {"version https://git-lfs", "a Git LFS pointer; fetch the file itself with `git lfs pull`"},
  });
  const std::string_view text = stream.pending();
  for (const auto& [bytes, cause, offset] : kSignatures)
    if (text.substr(std::min(offset, text.size())).starts_with(bytes))
      fail_run("{}: this is {}", printable(stream.name()), cause);
  const std::string start = lower_case(trim(text.substr(0, 100)));
  if (start.starts_with("<!doctype html") || start.starts_with("<html"))
    fail_run("{}: this is a web page; download the raw file that it shows",
             printable(stream.name()));
}

}  // namespace

const Field* Row::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() || is_null(found->value) ? nullptr : &*found;
}

std::unique_ptr<RowReader> open_rows(const Input& input, const Progress& progress,
                                     IsColumnName is_column_name) {
  auto stream = std::make_unique<TextStream>(input, progress);
  stream->read_more(1);
  refuse_containers(*stream);
  if (starts_as_json(stream->pending())) return open_json_rows(std::move(stream));
  return open_csv_rows(std::move(stream), is_column_name);
}

}  // namespace servecast::io
