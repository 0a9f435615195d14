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

void TableReader::start(const io::Row& first) {
  const bool is_json = first.separator == 0;
  numbers_ = io::WrittenNumbers(first.separator);
  columns_ = TraceColumns(style_.only_session_id && is_json);
  is_mooncake_json_ = style_.is_mooncake && is_json;
}

std::optional<TableReader::Parsed> TableReader::parse(const io::Row& row, RowPlace place) {
  if (!std::exchange(has_started_, true)) start(row);
  columns_.bind(row);
  if (given(Role::kLinks) && reading_.options.format == TraceFormat::kAuto && row.find("wait_for"))
    throw OtherFormat(TraceFormat::kAgenticMooncake);
  if (style_.logs_failures && length(Role::kInputLength, 0) == 0) {
    ++failed_rows_;
    return std::nullopt;
  }
  Parsed parsed{.row = {.place = place, .keeps_time = style_.keeps_times}, .session = {}};
  TraceRow& request = parsed.row;
  read_lengths_and_ids(row, parsed);
  if (const io::Field* timestamp = given(Role::kTimestamp)) {
    request.has_timestamp = true;
    request.timestamp_ms = timestamp_ms(*timestamp);
    steps_back_ += request.timestamp_ms < last_timestamp_ms_ ? 1 : 0;
    steps_on_ += request.timestamp_ms > last_timestamp_ms_ ? 1 : 0;
    last_timestamp_ms_ = request.timestamp_ms;
  }
  if (const io::Field* delay = given(Role::kDelay)) {
    request.has_delay = true;
    request.turn.delay_ms = delay_ms(*delay);
  }
  request.may_be_unsorted = request.has_timestamp && !request.has_delay && !is_mooncake_json_;
  if (const io::Field* session = given(Role::kSession))
    parsed.session = name_in(session->name, session->value);
  if (!columns_.tags().empty()) read_tags(request);
  ++rows_;
  return parsed;
}

void TableReader::read_lengths_and_ids(const io::Row& row, Parsed& parsed) {
  const io::Field* blocks = given(Role::kHashIds);
  const io::Field* output = given(Role::kOutputIds);
  const auto block_ids = list_in(row, blocks, block_ids_in_text_);
  const auto output_ids = list_in(row, output, output_ids_in_text_);
  parsed.id_count = std::ssize(block_ids);
  Trace::Turn& turn = parsed.row.turn;
  turn.input_tokens = input_tokens(parsed.id_count);
  turn.output_tokens = length(Role::kOutputLength, 0);
  turn.has_block_ids = !block_ids.empty();
  turn.has_output_ids = output != nullptr;
  if (turn.has_output_ids && std::ssize(output_ids) != turn.output_tokens)
    throw io::BadRow(fmt::format("output_token_ids has {} ids, but the output has {} tokens",
                                 output_ids.size(), turn.output_tokens));
  ids_.clear();
  if (turn.has_block_ids) {
    append_ids(blocks->name, block_ids.first(ceil_div(turn.input_tokens, block_size_)), ids_);
    count_ids(turn.input_tokens, parsed.id_count);
  }
  if (output) append_ids(output->name, output_ids, ids_);
  turn.first_id = reading_.builder.ids().append(ids_);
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

std::optional<TimeUnit> TableReader::stated_unit(Role role) const {
  const std::optional<TimeUnit> given_unit = reading_.options.time_unit;
  // Days are for dates alone.
  if (columns_.unit(role) || (role == Role::kDelay && given_unit == TimeUnit::kDays))
    return columns_.unit(role);
  return given_unit;
}

double TableReader::delay_ms(const io::Field& field) {
  const auto number = numbers_.measure(field.value);
  if (!number) refuse(field.name, field.value, "a number");
  if (*number < 0) refuse(field.name, field.value, "0 or more");
  return static_cast<double>(
      in_ms(*number, stated_unit(Role::kDelay).value_or(TimeUnit::kMilliseconds)));
}

long double TableReader::timestamp_ms(const io::Field& field) {
  if (time_unit_.empty() && !stated_unit(Role::kTimestamp))
    has_packed_dates_ = io::as_packed_date_ms(field.value).has_value();
  if (const auto number = has_packed_dates_ ? std::nullopt : numbers_.measure(field.value)) {
    if (has_lost_digits(field.value, *number))
      refuse(field.name, field.value, "written in full; a spreadsheet has rounded it");
    return count_ms(*number);
  }
  const auto date_ms =
      has_packed_dates_ ? io::as_packed_date_ms(field.value) : io::as_date_ms(field.value);
  if (!date_ms)
    refuse(field.name, field.value,
           has_packed_dates_
               ? "a date such as 20250131093000, as the first is; if these are counts, give their "
                 "--time-unit"
               : "a number, or a date such as 2025-01-31T09:30:00.250Z");
  if (time_unit_.empty()) time_unit_ = "dates";
  return *date_ms;
}

long double TableReader::count_ms(long double count) {
  const auto rounded = static_cast<double>(count);
  if (!usual_unit_)
    usual_unit_ =
        style_.is_mooncake ? style_.time_unit : unit_since_1970(rounded).value_or(style_.time_unit);
  const auto stated = stated_unit(Role::kTimestamp);
  const TimeUnit unit = stated.value_or(*usual_unit_);
  if (time_unit_.empty()) time_unit_ = name_of(unit);
  if (!stated && style_.doubts_time_unit && unit == TimeUnit::kMilliseconds) {
    GuessedMs& guess = reading_.guessed_ms ? *reading_.guessed_ms : reading_.guessed_ms.emplace();
    guess.has_fractions = guess.has_fractions || rounded != std::trunc(rounded);
    guess.is_by_format = guess.is_by_format && (is_mooncake_json_ || style_.reads_links);
  }
  return in_ms(count, unit);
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
  const auto round_size =
      static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(least_block_size_));
  if (2 * rows_with_surplus_ids_ > rows_with_ids_ && least_block_size_ < block_size_)
    file.warn(fmt::format(
        "most rows have more hash_ids than blocks of {} tokens, which overstates reuse; "
        "traffic.source.block_size is probably {}",
        block_size_, round_size < block_size_ ? round_size : least_block_size_));
  if (columns_.has_vague_times()) warn_of_vague_times(file);
  warn_of_unread(file);
}

// Logs run forwards or backwards in time; latencies go both ways.
void TableReader::warn_of_vague_times(const TraceFile& file) const {
  const std::string dates = columns_.unknown_dates();
  if (dates.empty() && 4 * std::min(steps_back_, steps_on_) <= rows_) return;
  file.warn(fmt::format(
      "{} was read as the time of arrival, but may be how long a request took, as {}; name the "
      "column of arrivals timestamp",
      printable(columns_.name_of(Role::kTimestamp)),
      dates.empty() ? "it is in no order" : printable(dates) + " holds dates"));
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
  if (const std::string session = columns_.name_of(Role::kUnreadSession);
      !session.empty() && columns_.name_of(Role::kSession).empty())
    file.warn(fmt::format("{} is not part of this format; to make sessions, name it session_id",
                          printable(session)));
  if (const std::string priority = columns_.name_of(Role::kUnreadPriority); !priority.empty())
    file.warn(fmt::format(
        "{} holds words, and is not read; make them numbers, or name it policy_class and give "
        "each of traffic.classes a priority",
        printable(priority)));
  if (const std::string images = columns_.name_of(Role::kImages); !images.empty())
    file.warn(fmt::format("{} is not read; traffic.source.images adds images to every request",
                          printable(images)));
}

}  // namespace servecast::workload
