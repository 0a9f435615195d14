#include "io/csv_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/spirit/home/x3.hpp>
#include <deque>
#include <string>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/utf8.h"

namespace servecast::io {
namespace {

constexpr int kMaxTitleLines = 50;
constexpr std::size_t kMaxCells = 100'000;
/// What spreadsheets, pandas, R and databases write for a missing value.
constexpr auto kNulls =
    std::to_array<std::string_view>({"", "NaN", "nan", "NA", "N/A", "NULL", "null", "None"});

/// What a spreadsheet writes for a formula that failed.
constexpr auto kErrors = std::to_array<std::string_view>(
    {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"});

/// Prose need not close its quotes, so it is not cut into cells.
bool is_prose(std::string_view text) { return text.starts_with("# ") || text.starts_with("## "); }

bool is_number_or_date(std::string_view cell) { return as_number(cell) || as_date_ms(cell); }

/// Cuts the first record of `text` into cells, with their quotes. Returns its length.
std::size_t split_record(std::string_view text, char separator,
                         std::vector<std::string_view>& cells) {
  namespace x3 = boost::spirit::x3;
  const auto keep = [&](auto& context) {
    if (cells.size() > kMaxCells) return;
    cells.push_back(trim({x3::_attr(context).begin(), x3::_attr(context).end()}));
  };
  const auto quoted = *x3::lit(' ') >> '"' >> *(~x3::char_('"') | "\"\"") >> -x3::lit('"');
  const auto cell = x3::raw[-quoted >> *(x3::char_ - separator - x3::eol)][keep];
  cells.clear();
  const char* at = text.data();
  x3::parse(at, at + text.size(), cell % separator >> -x3::eol);
  return at - text.data();
}

bool is_quoted(std::string_view cell) {
  return cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"');
}

std::string column_name(std::string_view cell) {
  if (cell.starts_with(kByteOrderMark)) cell.remove_prefix(kByteOrderMark.size());
  if (cell.starts_with('#')) cell = trim(cell.substr(1));
  return std::string(is_quoted(cell) ? trim(cell.substr(1, cell.size() - 2)) : cell);
}

struct Header {
  std::int64_t line = 1;
  std::size_t end = 0;
  char separator = ',';
  std::vector<std::string> names{};
};

/// The first line with the most names that are known, or else with the most names.
Header find_header(std::string_view text, IsColumnName is_column_name) {
  Header best;
  std::tuple<std::int64_t, bool, std::int64_t> best_score{-1, false, 0};
  std::vector<std::string_view> cells;
  std::size_t start = 0;
  for (int line = 1; line <= kMaxTitleLines && start < text.size(); ++line) {
    std::size_t end = std::min(text.find_first_of("\r\n", start), text.size() - 1) + 1;
    if (text.substr(end - 1).starts_with("\r\n")) ++end;
    for (const char separator : {',', ';', '\t', '|'}) {
      split_record(text.substr(start, end - start), separator, cells);
      Header header{line, end, separator};
      for (const std::string_view cell : cells) header.names.push_back(column_name(cell));
      const std::tuple score(std::ranges::count_if(header.names, is_column_name),
                             text[start] != '#',
                             std::ranges::count_if(header.names, [](std::string_view name) {
                               return !name.empty() && !as_number(name);
                             }));
      if (score > best_score) std::tie(best_score, best) = std::pair(score, std::move(header));
    }
    start = end;
  }
  return best;
}

class CsvRows final : public RowReader {
 public:
  CsvRows(std::unique_ptr<TextStream> stream, IsColumnName is_column_name)
      : stream_(std::move(stream)), header_(find_header(stream_->pending(), is_column_name)) {
    require_utf8(stream_->pending().substr(0, header_.end), stream_->name(), 1, Error::Kind::kRun);
    stream_->consume(header_.end);
    next_line_ = header_.line + 1;
    while (header_.names.size() > 1 && header_.names.back().empty()) header_.names.pop_back();
    starts_with_numbers_ = is_number_or_date(first_plain_cell());
  }

  bool read(Row& row) override {
    if (!std::exchange(repeats_, false)) {
      do {
        if (!next_record()) return false;
      } while (is_filler());
    }
    row.line = row.number = line_;
    row.separator = header_.separator;
    while (cells_.size() > header_.names.size() && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() != header_.names.size())
      throw BadRow(fmt::format("the row has {} cells, but the header on line {} has {}; {}",
                               cells_.size(), header_.line, header_.names.size(),
                               cells_.size() < header_.names.size()
                                   ? "it may be cut short"
                                   : "put quotes around a value that holds the separator"));
    row.fields.clear();
    unescaped_.clear();
    for (std::size_t i = 0; i < cells_.size(); ++i)
      row.fields.push_back({header_.names[i], value_of(cells_[i])});
    return true;
  }

  std::string_view read_text(Row& /*row*/) override {
    fail_run("{}: this format is JSON, but the file is not", printable(stream_->name()));
  }
  void unread() override { repeats_ = true; }
  std::int64_t size_bytes() const override { return stream_->size_bytes(); }

 private:
  /// The first cell of the next line that is not blank and has no `#` before it.
  std::string_view first_plain_cell() const {
    std::string_view text = trim(stream_->pending());
    while (text.starts_with('#')) text = trim(text.substr(std::min(text.find('\n'), text.size())));
    return text.substr(0, text.find(header_.separator));
  }

  bool next_record() {
    line_ = next_line_;
    std::size_t length = 0;
    // A record that ends with what has been read may go on.
    for (bool has_more = true;; has_more = stream_->read_more(line_)) {
      const std::string_view text = stream_->pending();
      length = split_record(text, is_prose(text) ? '\0' : header_.separator, cells_);
      if (length < text.size() || !has_more) break;
    }
    if (cells_.size() > kMaxCells)
      fail_run("{}:{}: a row is over the limit of {} cells; write one row a line",
               printable(stream_->name()), line_, kMaxCells);
    const std::string_view record = stream_->pending().substr(0, length);
    stream_->consume(length);
    require_utf8(record, stream_->name(), line_, Error::Kind::kRun);
    next_line_ += std::max<std::int64_t>(std::ranges::count(record, '\n'), 1);
    // Skipping this as one bad row would drop the rows inside it uncounted.
    if (next_line_ > line_ + 1 && std::ranges::any_of(cells_, is_unclosed))
      fail_run("{}:{}: a quote never closes; close it or remove it", printable(stream_->name()),
               line_);
    return length > 0;
  }

  static bool is_unclosed(std::string_view cell) {
    return cell.starts_with('"') && !is_quoted(cell);
  }

  /// An id such as `#1001` starts as a comment does, but its row must not vanish.
  bool is_comment() const {
    const std::string_view first = cells_.front();
    if (!first.starts_with('#') || std::ranges::count(kErrors, first) > 0) return false;
    if (starts_with_numbers_ && is_number_or_date(first.substr(1))) return true;  // commented out
    const auto rest = std::span(cells_).subspan(1);
    const auto is_value = [](std::string_view cell) {
      return is_number_or_date(is_quoted(cell) ? cell.substr(1, cell.size() - 2) : cell);
    };
    if (std::ranges::none_of(rest, is_value)) return true;
    // Among rows that start with text, one that is short of cells may have been cut.
    return starts_with_numbers_ && cells_.size() < header_.names.size();
  }

  /// An empty row, a comment, or the header again, as when files are joined.
  bool is_filler() const {
    if (is_comment() || std::ranges::all_of(cells_, &std::string_view::empty)) return true;
    return cells_.size() >= header_.names.size() &&
           cells_.front().find(header_.names.front()) < 5 &&
           std::ranges::equal(std::span(cells_).first(header_.names.size()), header_.names, {},
                              column_name);
  }

  Cell value_of(std::string_view cell) {
    if (is_unclosed(cell)) throw BadRow("a quote does not close with its cell: " + printable(cell));
    if (is_quoted(cell)) cell = cell.substr(1, cell.size() - 2);
    if (std::ranges::find(kNulls, cell) != kNulls.end()) return {};
    if (cell.find("\"\"") == std::string_view::npos) return cell;
    std::string& text = unescaped_.emplace_back();
    for (std::size_t i = 0; i < cell.size(); i += cell.substr(i).starts_with("\"\"") ? 2 : 1)
      text += cell[i];
    return std::string_view(text);
  }

  std::unique_ptr<TextStream> stream_;
  Header header_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
  std::int64_t line_ = 0;
  std::int64_t next_line_ = 0;
  bool repeats_ = false;
  bool starts_with_numbers_ = false;  // the first column holds numbers or dates
};

}  // namespace

std::unique_ptr<RowReader> open_csv_rows(std::unique_ptr<TextStream> stream,
                                         IsColumnName is_column_name) {
  return std::make_unique<CsvRows>(std::move(stream), is_column_name);
}

}  // namespace servecast::io
