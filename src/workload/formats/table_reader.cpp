#include "workload/formats/table_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "workload/formats/formats.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

/// A list in a cell of CSV: `[1, 2]`, `1 2` or `['a', 'b']`.
void split_list(std::string_view text, std::vector<io::Cell>& items) {
  constexpr std::string_view kMarks = "[](),;| \t\r\n'\"";
  items.clear();
  for (std::size_t at = text.find_first_not_of(kMarks); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kMarks, at);
    const std::string_view item = text.substr(at, end - at);
    // Spreadsheets round long numbers to 1.8E+19, and numpy shortens long lists.
    const bool is_damaged = item == "..." || item.find('+') != std::string_view::npos;
    items.push_back(is_damaged ? io::Cell(io::Verbatim{item}) : io::Cell(item));
    at = text.find_first_not_of(kMarks, end);
  }
}

/// A spreadsheet shows a count since 1970 as `1.76E+12`, and saves it so.
bool has_lost_digits(const io::Cell& cell, long double number) {
  constexpr std::size_t kMostLetters = 12;
  const auto* text = std::get_if<std::string_view>(&cell);
  return number >= 1e9 && text != nullptr && text->size() <= kMostLetters &&
         text->find("E+") != std::string_view::npos;
}

class TableFiles final : public FormatReader {
 public:
  TableFiles(const TableStyle& style, Reading& reading) : style_(style), reading_(reading) {}

  void read(TraceFile& file) override {
    TableReader table(style_, reading_);
    UsageLifter usage;
    file.each_row([&](const io::Row& row, RowPlace place) {
      const io::Row* lifted = style_.is_mooncake ? nullptr : usage.lift(row);
      if (const auto parsed = table.parse(lifted ? *lifted : row, place))
        reading_.builder.add(parsed->row, parsed->session);
    });
    table.finish(file);
  }

 private:
  TableStyle style_;
  Reading& reading_;
};

}  // namespace

const io::Row* UsageLifter::lift(const io::Row& row) {
  const io::Field* usage = row.find("usage");
  if (usage == nullptr || has_role(row, Role::kOutputLength) || !usage_.parse(usage->value))
    return nullptr;
  lifted_ = row;
  for (const io::Field& field : usage_.row().fields)
    if (!field.is_list && !row.find(field.name)) lifted_.fields.push_back(field);
  return &lifted_;
}

std::unique_ptr<FormatReader> open_table(const TableStyle& style, Reading& reading) {
  return std::make_unique<TableFiles>(style, reading);
}

TableReader::TableReader(const TableStyle& style, Reading& reading)
    : style_(style),
      reading_(reading),
      block_size_(reading.options.block_size.value_or(style.block_size)) {}

std::optional<TableReader::Parsed> TableReader::parse(const io::Row& row, RowPlace place) {
  columns_.bind(row);
  if (!std::exchange(has_started_, true)) numbers_ = io::WrittenNumbers(row.separator);
  if (given(Role::kLinks) && reading_.options.format == TraceFormat::kAuto && row.find("wait_for"))
    throw OtherFormat(TraceFormat::kAgenticMooncake);
  if (style_.logs_failures && length(Role::kInputLength, 0) == 0) {
    ++failed_rows_;
    return std::nullopt;
  }
  Parsed parsed{.row = {.place = place, .keeps_time = style_.keeps_times}, .session = {}};
  TraceRow& request = parsed.row;
  read_lengths_and_ids(row, request.turn);
  request.has_timestamp = given(Role::kTimestamp) != nullptr;
  if (request.has_timestamp) request.timestamp_ms = time_ms(Role::kTimestamp);
  if (const io::Field* delay = given(Role::kDelay)) {
    request.has_delay = true;
    request.turn.delay_ms = static_cast<double>(time_ms(Role::kDelay));
    if (request.turn.delay_ms < 0) refuse(delay->name, delay->value, "0 or more");
  }
  request.may_be_unsorted =
      request.has_timestamp && !request.has_delay && (!style_.is_mooncake || row.separator != 0);
  if (const io::Field* session = given(Role::kSession))
    parsed.session = name_in(session->name, session->value);
  if (!columns_.tags().empty()) read_tags(request);
  ++rows_;
  return parsed;
}

void TableReader::read_lengths_and_ids(const io::Row& row, Trace::Turn& turn) {
  const auto block_ids = list(row, Role::kHashIds);
  const auto output_ids = list(row, Role::kOutputIds);
  turn.input_tokens = input_tokens(std::ssize(block_ids));
  turn.output_tokens = length(Role::kOutputLength, 0);
  turn.has_block_ids = !block_ids.empty();
  turn.has_output_ids = given(Role::kOutputIds) != nullptr;
  if (turn.has_output_ids && std::ssize(output_ids) != turn.output_tokens)
    throw io::BadRow(fmt::format("output_token_ids has {} ids, but the output has {} tokens",
                                 output_ids.size(), turn.output_tokens));
  turn.first_id = reading_.builder.ids().size();
  if (turn.has_block_ids) {
    append_ids(block_ids.first(ceil_div(turn.input_tokens, block_size_)), Role::kHashIds);
    count_ids(turn.input_tokens, std::ssize(block_ids));
  }
  append_ids(output_ids, Role::kOutputIds);
}

void TableReader::read_tags(TraceRow& row) {
  Tags tags;
  for (const auto& [field, column] : columns_.tags()) column->read(field->name, field->value, tags);
  reading_.builder.tag(row, std::move(tags));
}

// An optional field that is null is as good as absent.
const io::Field* TableReader::given(Role role) const {
  const io::Field* field = columns_.field(role);
  return field && !io::is_null(field->value) ? field : nullptr;
}

Tokens TableReader::length(Role role, Tokens least) const {
  const io::Field* field = columns_.field(role);
  if (!field)
    throw io::BadRow(fmt::format("the row has no {}; the columns found are: {}",
                                 role == Role::kInputLength ? "input_length" : "output_length",
                                 columns_.list()));
  if (const auto* whole = std::get_if<std::uint64_t>(&field->value);
      whole != nullptr && std::cmp_greater_equal(*whole, least) && *whole <= kMaxRequestTokens)
    return static_cast<Tokens>(*whole);
  const auto number = static_cast<double>(numbers_.count(field->value).value_or(NAN));
  if (number >= least && number <= kMaxRequestTokens && number == static_cast<Tokens>(number))
    return static_cast<Tokens>(number);
  refuse(field->name, field->value,
         fmt::format("a whole number from {} to {}", least, kMaxRequestTokens));
}

long double TableReader::time_ms(Role role) {
  const io::Field& field = *columns_.field(role);
  const auto number = numbers_.measure(field.value);
  const auto stated = columns_.unit(role) ? columns_.unit(role) : reading_.options.time_unit;
  if (role == Role::kDelay) {
    if (!number) refuse(field.name, field.value, "a number");
    return in_ms(*number, stated.value_or(TimeUnit::kMilliseconds));
  }
  if (!number) {
    const auto date_ms = io::as_date_ms(field.value);
    if (!date_ms)
      refuse(field.name, field.value, "a number, or a date such as 2025-01-31T09:30:00.250Z");
    if (time_unit_.empty()) time_unit_ = "dates";
    return *date_ms;
  }
  if (has_lost_digits(field.value, *number))
    refuse(field.name, field.value, "written in full; a spreadsheet has rounded it");
  if (!usual_unit_)
    usual_unit_ = style_.is_mooncake
                      ? style_.time_unit
                      : unit_since_1970(static_cast<double>(*number)).value_or(style_.time_unit);
  const TimeUnit unit = stated.value_or(*usual_unit_);
  if (time_unit_.empty()) time_unit_ = name_of(unit);
  if (!stated && style_.doubts_time_unit && unit == TimeUnit::kMilliseconds)
    reading_.assumed_ms = true;
  return in_ms(*number, unit);
}

std::span<const io::Cell> TableReader::list(const io::Row& row, Role role) {
  const io::Field* field = given(role);
  if (!field) return {};
  if (field->is_list) return row.items(*field);
  const auto* text = std::get_if<std::string_view>(&field->value);
  if (!text) refuse(field->name, field->value, "a list such as [0, 1, 2]");
  auto& items = role == Role::kHashIds ? block_ids_in_text_ : output_ids_in_text_;
  split_list(*text, items);
  return items;
}

Tokens TableReader::input_tokens(std::int64_t id_count) const {
  if (id_count == 0) return length(Role::kInputLength, 1);
  const std::int64_t covered = id_count * block_size_;
  if (!columns_.field(Role::kInputLength) && covered <= kMaxRequestTokens)
    return static_cast<Tokens>(covered);
  const Tokens tokens = length(Role::kInputLength, 1);
  if (tokens > covered)
    throw io::BadRow(fmt::format(
        "{} hash_ids of {} tokens each do not cover an input of {}; set traffic.source.block_size "
        "to the trace's own, at least {}",
        id_count, block_size_, tokens, ceil_div<std::int64_t>(tokens, id_count)));
  return tokens;
}

void TableReader::append_ids(std::span<const io::Cell> cells, Role role) {
  std::vector<std::uint64_t>& ids = reading_.builder.ids();
  for (const io::Cell& cell : cells) {
    if (const auto* whole = std::get_if<std::uint64_t>(&cell)) [[likely]]
      ids.push_back(*whole);
    else if (const auto id = io::as_id(cell))
      ids.push_back(*id);
    else
      throw io::BadRow(
          fmt::format("{} holds {}, but an id is text or a whole number written in full",
                      printable(columns_.field(role)->name), io::quote(cell)));
  }
}

void TableReader::count_ids(std::int64_t tokens, std::int64_t id_count) {
  if (rows_with_ids_++ == 0) reading_.builder.set_block_size(block_size_);
  if ((id_count - 1) * block_size_ >= tokens) ++rows_with_surplus_ids_;
  if (id_count * least_block_size_ < tokens) least_block_size_ = ceil_div(tokens, id_count);
}

void TableReader::finish(const TraceFile& file) const {
  if (failed_rows_ > 0) file.warn(left_out_failures(failed_rows_));
  if (rows_ == 0) return;
  const std::string name = printable(file.name());
  if (reading_.options.start_times == StartTimes::kRequired && time_unit_.empty())
    fail_run(
        "{}: no row has a timestamp; the columns found are: {}. Name the time column timestamp, "
        "or replay the rows in a closed loop with --concurrency",
        name, columns_.list());
  reading_.notes.add_time_unit(time_unit_);
  columns_.add_renamings(reading_.notes.mapping);
  if (columns_.name_of(Role::kInputLength).empty()) {
    // The format lets ids stand in for the length, but not when that may be there unrecognized.
    if (columns_.has_unknown_numbers())
      fail_run("{}: no row has an input_length; the columns found are: {}", name, columns_.list());
    file.warn(fmt::format("no row has an input_length, so each of its hash_ids counts as {} tokens",
                          block_size_));
  }
  if (rows_with_ids_ == 0)
    file.warn(kReuseIsUnknown);
  else if (rows_with_ids_ < rows_)
    file.warn(fmt::format("{} of {} rows have no hash_ids, so their prefix reuse is unknown",
                          rows_ - rows_with_ids_, rows_));
  if (2 * rows_with_surplus_ids_ > rows_with_ids_)
    file.warn(fmt::format(
        "most rows have more hash_ids than blocks of {} tokens, which overstates reuse; "
        "traffic.source.block_size is probably {}",
        block_size_, std::bit_ceil(static_cast<std::uint64_t>(least_block_size_))));
  warn_of_unread(file);
}

void TableReader::warn_of_unread(const TraceFile& file) const {
  if (columns_.name_of(Role::kDelay).empty())
    warn_of_unused_unit(time_unit_, reading_.options, file);
  if (const std::string cached = columns_.name_of(Role::kCachedInput); !cached.empty())
    file.warn(fmt::format(
        "{} is not read; if {} leaves those tokens out, as Anthropic's API does, add them to it",
        printable(cached), printable(columns_.name_of(Role::kInputLength))));
  if (const std::string links = columns_.name_of(Role::kLinks);
      !links.empty() && !style_.reads_links)
    file.warn(fmt::format("{} is not part of this format, so rows do not wait for one another",
                          printable(links)));
  if (const std::string images = columns_.name_of(Role::kImages); !images.empty())
    file.warn(fmt::format("{} is not read; traffic.source.images adds images to every request",
                          printable(images)));
}

}  // namespace servecast::workload
