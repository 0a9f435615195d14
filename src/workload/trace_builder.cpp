#include "workload/trace_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/rows.h"
#include "workload/traffic.h"

namespace servecast::workload {
namespace {

constexpr std::uint32_t kNoSession = UINT32_MAX;

double gap_ms(long double timestamp_ms, std::optional<long double> previous_ms) {
  if (!previous_ms)
    throw io::BadRow("this turn has a timestamp but its session has no earlier one; give a delay");
  if (timestamp_ms < *previous_ms)
    throw io::BadRow("this turn is earlier than its session's previous one; sort the rows by time");
  return static_cast<double>(timestamp_ms - *previous_ms);
}

}  // namespace

std::string BadRows::where(RowPlace place) const {
  return fmt::format("{}:{}{}", printable(inputs_[place.input].name), place.line,
                     place.number == place.line ? "" : fmt::format(": row {}", place.number));
}

void BadRows::report(RowPlace place, std::string_view cause) {
  if (count_++ > 0) return;
  first_ = fmt::format("{}: {}", where(place), cause);
  if (!skip_) fail_run("{} (--skip-bad-rows leaves such rows out)", first_);
}

void check_trace_size(std::size_t count, std::string_view things, const BadRows& rows,
                      RowPlace place) {
  if (count > std::size_t{kMaxRequests})
    fail_run("{}: the trace is over the limit of {} {}; give a part of it", rows.where(place),
             kMaxRequests, things);
}

struct TraceBuilder::Names {
  boost::unordered_flat_map<std::string, std::uint32_t> numbers;  // of sessions
  boost::unordered_flat_set<std::size_t> request_hashes;
  std::int64_t repeats = 0;
  std::string first_repeat;
};

/// What a `TraceRow` has besides its turn.
struct TraceBuilder::Row {
  long double timestamp_ms;
  RowPlace place;
  std::uint32_t name;
  TagTable::Index tags;
  bool has_timestamp;
  bool has_delay;
  bool keeps_time;
  bool may_be_unsorted;
  std::uint32_t session = kNoSession;
};

struct TraceBuilder::Conversation {
  std::optional<long double> last_timestamp_ms;
  std::int64_t history_tokens = 0;
  std::uint32_t session = kNoSession;
};

TraceBuilder::TraceBuilder(const TraceOptions& options, BadRows& bad_rows)
    : bad_rows_(bad_rows), start_times_(options.start_times), names_(std::make_unique<Names>()) {
  trace_.tags = TagTable(options.classes);
  trace_.turns_are_deltas = options.format == TraceFormat::kMooncakeDelta;
}

TraceBuilder::~TraceBuilder() = default;

// Growing by doubling would touch twice the pages, which costs as much as parsing. Pages that are
// reserved and never written cost nothing.
void TraceBuilder::expect(std::int64_t size_bytes) {
  const std::int64_t bytes = std::min(size_bytes, 32 * kMiB);
  trace_.ids.reserve(bytes / 2);
  trace_.turns.reserve(bytes / 32);
  rows_.reserve(bytes / 32);
}

void TraceBuilder::set_block_size(Tokens block_size) {
  if (trace_.block_size != 0 && trace_.block_size != block_size)
    fail_run("the files cannot be merged: their block ids stand for {} tokens and for {}",
             trace_.block_size, block_size);
  trace_.block_size = block_size;
}

void TraceBuilder::tag(TraceRow& row, Tags tags) {
  // Traces that give every row a priority and no more need no table.
  if (tags == Tags{.priority = tags.priority}) {
    row.turn.priority = tags.priority.value_or(0);
    return;
  }
  if (const std::string& id = tags.request_id;
      !id.empty() && !names_->request_hashes.insert(std::hash<std::string>{}(id)).second &&
      names_->repeats++ == 0)
    names_->first_repeat = fmt::format("{}: the request_id '{}' was used before",
                                       bad_rows_.where(row.place), printable(id));
  row.tags = trace_.tags.add(std::move(tags));
  has_tags_ = true;
}

void TraceBuilder::add(const TraceRow& row, const std::string& session_id) {
  check_trace_size(rows_.size() + 1, "requests", bad_rows_, row.place);
  std::uint32_t name = Trace::kAnonymous;
  if (!session_id.empty()) {
    const auto [entry, is_new] = names_->numbers.try_emplace(session_id, trace_.names.size());
    if (is_new) trace_.names.push_back(session_id);
    name = entry->second;
    keeps_times_ = keeps_times_ || row.keeps_time;
  }
  trace_.turns.push_back(row.turn);
  rows_.push_back({row.timestamp_ms, row.place, name, row.tags, row.has_timestamp, row.has_delay,
                   row.keeps_time, row.may_be_unsorted});
}

std::string TraceBuilder::describe_repeated_ids() const {
  if (names_->repeats == 0) return "";
  return fmt::format("{}; rows that repeat one ({} in all) are replayed too, so remove any copies",
                     names_->first_repeat, names_->repeats);
}

TraceBuilder::Result TraceBuilder::finish() {
  is_merged_ = std::ranges::any_of(
      rows_, [&](const Row& row) { return row.place.input != rows_.front().place.input; });
  if (is_merged_ || keeps_times_ || has_unsorted_turns()) sort_by_time();
  trace_.has_timestamps = true;
  trace_.sessions.reserve(rows_.size());
  std::vector<Conversation> conversations(trace_.names.size());
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    Row& row = rows_[i];
    Conversation alone;
    try {
      join_session(row, trace_.turns[i],
                   row.name == Trace::kAnonymous ? alone : conversations[row.name]);
    } catch (const io::BadRow& bad) {
      bad_rows_.report(row.place, bad.what());
    }
  }
  lay_out_turns();
  keep_labels_apart();
  if (times_.first_ms > times_.last_ms) return {std::move(trace_)};
  return {std::move(trace_), static_cast<double>(times_.first_ms),
          static_cast<double>(times_.last_ms - times_.first_ms)};
}

bool TraceBuilder::has_unsorted_turns() const {
  if (trace_.names.empty()) return false;
  std::vector<long double> latest_ms(trace_.names.size(), -kForever);
  return std::ranges::any_of(rows_, [&](const Row& row) {
    return row.name != Trace::kAnonymous && row.may_be_unsorted &&
           row.timestamp_ms < std::exchange(latest_ms[row.name], row.timestamp_ms);
  });
}

// Within a file a session's turns keep their order, unless their times decide it; one without a
// time follows the turn before.
void TraceBuilder::sort_by_time() {
  struct Latest {
    long double ms = -kForever;
    std::uint32_t input = 0;
  };
  std::vector<Latest> latest(trace_.names.size());
  std::vector<std::pair<long double, std::size_t>> order;
  order.reserve(rows_.size());
  for (const Row& row : rows_) {
    Latest alone;
    Latest& session = row.name == Trace::kAnonymous ? alone : latest[row.name];
    if (row.has_timestamp && (row.keeps_time || row.may_be_unsorted ||
                              session.input != row.place.input || row.timestamp_ms > session.ms))
      session = {row.timestamp_ms, row.place.input};
    order.emplace_back(session.ms, order.size());
  }
  std::ranges::sort(order);
  const auto reorder = [&order]<typename Item>(std::vector<Item>& items) {
    std::vector<Item> sorted;
    sorted.reserve(items.size());
    for (const auto& [ms, index] : order) sorted.push_back(items[index]);
    items = std::move(sorted);
  };
  reorder(rows_);
  reorder(trace_.turns);
}

void TraceBuilder::join_session(Row& row, Trace::Turn& turn, Conversation& conversation) {
  const bool is_opening = conversation.session == kNoSession;
  if (is_opening)
    check_opening(row, turn);
  else if (!row.has_delay && row.has_timestamp)
    turn.delay_ms = gap_ms(row.timestamp_ms, conversation.last_timestamp_ms);
  if (trace_.turns_are_deltas) {
    const std::int64_t prompt_tokens = conversation.history_tokens + turn.input_tokens;
    if (prompt_tokens > kMaxRequestTokens)
      throw io::BadRow(fmt::format(
          "the session's prompt grows past the limit of {} tokens; if rows hold whole prompts, "
          "the format is mooncake",
          kMaxRequestTokens));
    conversation.history_tokens = prompt_tokens + turn.output_tokens;
  }
  if (row.has_timestamp) {
    conversation.last_timestamp_ms = row.timestamp_ms;
    times_.include(row.timestamp_ms);
    if (is_opening) starts_.include(row.timestamp_ms);
  }
  if (is_opening) {
    conversation.session = trace_.sessions.size();
    trace_.sessions.push_back({.name = row.name, .row_number = row.place.number});
    trace_.has_timestamps = trace_.has_timestamps && row.has_timestamp;
  }
  ++trace_.sessions[conversation.session].turn_count;
  row.session = conversation.session;
}

void TraceBuilder::check_opening(const Row& row, const Trace::Turn& turn) const {
  if (turn.delay_ms != 0)
    throw io::BadRow(fmt::format(
        "the first row of a session has no turn to wait for; remove its delay, or {}",
        row.name == Trace::kAnonymous
            ? "give it the session_id of an earlier row"
            : fmt::format("correct its session_id, '{}'", printable(trace_.names[row.name]))));
  if (start_times_ == StartTimes::kRequired && !row.has_timestamp)
    throw io::BadRow("the row starts a session but has no timestamp; add one");
}

void TraceBuilder::lay_out_turns() {
  std::uint32_t turns = 0;
  for (Trace::Session& session : trace_.sessions) {
    session.first_turn = turns;
    turns += std::exchange(session.turn_count, 0);
  }
  // Where each row is a session, the turns are in place.
  std::vector<Trace::Turn> by_row;
  if (trace_.sessions.size() < rows_.size())
    by_row = std::exchange(trace_.turns, std::vector<Trace::Turn>(turns));
  if (has_tags_) trace_.turn_tags.resize(turns);
  if (keeps_times_ && trace_.has_timestamps) trace_.turn_times_ms.resize(turns);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    if (row.session == kNoSession) continue;
    Trace::Session& session = trace_.sessions[row.session];
    if (session.turn_count == 0 && trace_.has_timestamps)
      session.start_ms = static_cast<double>(row.timestamp_ms - starts_.first_ms);
    // Lines of different files would give the same label.
    if (is_merged_) session.row_number = i + 1;
    const std::uint32_t turn = session.first_turn + session.turn_count++;
    if (!by_row.empty()) trace_.turns[turn] = by_row[i];
    if (has_tags_) trace_.turn_tags[turn] = row.tags;
    if (!trace_.turn_times_ms.empty() && row.keeps_time && row.has_timestamp && !row.has_delay)
      trace_.turn_times_ms[turn] = static_cast<double>(row.timestamp_ms - starts_.first_ms);
  }
}

void TraceBuilder::keep_labels_apart() {
  if (std::ranges::none_of(trace_.names, [](auto& name) { return name.starts_with("request_"); }))
    return;
  for (const Trace::Session& session : trace_.sessions) {
    if (session.name != Trace::kAnonymous) continue;
    for (std::string label = trace_.label(session); names_->numbers.contains(label);)
      trace_.other_labels[session.row_number] = label += '~';
  }
}

}  // namespace servecast::workload
