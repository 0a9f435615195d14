#include "workload/formats/trace_columns.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/spelling.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

constexpr std::size_t kMaxColumns = 1000;

struct Spelling {
  std::string_view name;
  Role role;
  bool is_vague = false;
};

// Best first; the first of each role is the field's own name.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"timestamp", Role::kTimestamp},
    {"created_time", Role::kTimestamp},
    {"arrival_time", Role::kTimestamp},
    {"arrival", Role::kTimestamp},
    {"arrived_at", Role::kTimestamp},
    {"created_at", Role::kTimestamp},
    {"start_time", Role::kTimestamp},
    {"time", Role::kTimestamp, true},
    {"ts", Role::kTimestamp},
    {"arrival_ts", Role::kTimestamp},
    {"datetime", Role::kTimestamp},
    {"created", Role::kTimestamp},
    {"received_at", Role::kTimestamp},
    {"started_at", Role::kTimestamp},
    {"sent_at", Role::kTimestamp},
    {"event_time", Role::kTimestamp},
    {"arrival_timestamp", Role::kTimestamp},
    {"request_timestamp", Role::kTimestamp},
    {"start_timestamp", Role::kTimestamp},
    {"request_start", Role::kTimestamp},
    {"unix_time", Role::kTimestamp},
    {"logged_at", Role::kTimestamp},
    {"t", Role::kTimestamp, true},
    {"date", Role::kTimestamp, true},
    {"request_time", Role::kTimestamp, true},  // last, as nginx's is how long the request took
    {"delay", Role::kDelay},
    {"input_length", Role::kInputLength},
    {"input_tokens", Role::kInputLength},
    {"prompt_tokens", Role::kInputLength},
    {"prompt_length", Role::kInputLength},
    {"prompt_len", Role::kInputLength},
    {"input_len", Role::kInputLength},
    {"context_tokens", Role::kInputLength},
    {"request_tokens", Role::kInputLength},
    {"num_prefill_tokens", Role::kInputLength},
    {"isl", Role::kInputLength},
    {"input_toks", Role::kInputLength},
    {"num_input_tokens", Role::kInputLength},
    {"num_prompt_tokens", Role::kInputLength},
    {"input_sequence_length", Role::kInputLength},
    {"input_token_count", Role::kInputLength},
    {"prompt_token_count", Role::kInputLength},
    {"prefill_tokens", Role::kInputLength},
    {"tokens_in", Role::kInputLength},
    {"output_length", Role::kOutputLength},
    {"output_tokens", Role::kOutputLength},
    {"completion_tokens", Role::kOutputLength},
    {"output_len", Role::kOutputLength},
    {"generated_tokens", Role::kOutputLength},
    {"response_tokens", Role::kOutputLength},
    {"num_decode_tokens", Role::kOutputLength},
    {"osl", Role::kOutputLength},
    {"output_toks", Role::kOutputLength},
    {"num_output_tokens", Role::kOutputLength},
    {"output_sequence_length", Role::kOutputLength},
    {"output_token_count", Role::kOutputLength},
    {"completion_token_count", Role::kOutputLength},
    {"completion_length", Role::kOutputLength},
    {"response_length", Role::kOutputLength},
    {"decode_tokens", Role::kOutputLength},
    {"tokens_out", Role::kOutputLength},
    {"hash_ids", Role::kHashIds},
    {"block_hashes", Role::kHashIds},
    {"output_token_ids", Role::kOutputIds},
    {"session_id", Role::kSession},
    {"conversation_id", Role::kSession, true},
    {"session", Role::kSession, true},
    {"wait_for", Role::kLinks},
    {"dependencies", Role::kLinks},
    {"parent_chat_id", Role::kLinks},
    {"num_images", Role::kImages},
    {"cache_read_input_tokens", Role::kCachedInput},
});

constexpr auto kUnitEndings = std::to_array<std::pair<std::string_view, TimeUnit>>({
    {"s", TimeUnit::kSeconds},
    {"sec", TimeUnit::kSeconds},
    {"secs", TimeUnit::kSeconds},
    {"seconds", TimeUnit::kSeconds},
    {"ms", TimeUnit::kMilliseconds},
    {"us", TimeUnit::kMicroseconds},
    {"ns", TimeUnit::kNanoseconds},
});

std::string plain(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char letter) {
    return std::string_view("_- ()[]@").find(letter) != std::string_view::npos;
  });
  return letters;
}

Meaning recognize(std::string_view name) {
  // What flattening a response log makes of its `usage` object.
  constexpr std::string_view kUsage = "usage.";
  const std::size_t usage = name.find(kUsage);
  const std::string letters =
      plain(usage == std::string_view::npos ? name : name.substr(usage + kUsage.size()));
  int rank = 0;
  for (const Spelling& spelling : kSpellings) {
    rank += 2;
    if (!letters.starts_with(spelling.name.front())) continue;
    const std::string stem = plain(spelling.name);
    if (!letters.starts_with(stem)) continue;
    Meaning meaning{.role = spelling.role,
                    .rank = name == spelling.name ? rank : rank + 1,
                    .is_vague = spelling.is_vague};
    if (letters == stem) return meaning;
    if (spelling.role != Role::kTimestamp && spelling.role != Role::kDelay) continue;
    for (const auto& [ending, unit] : kUnitEndings)
      if (letters.substr(stem.size()) == ending) meaning.unit = unit;
    if (meaning.unit) return meaning;
  }
  for (const TagColumn& column : tag_columns())
    if (plain(column.name) == letters) return {.role = Role::kTag, .tag = &column};
  return {};
}

}  // namespace

bool is_trace_column(std::string_view name) { return recognize(name).role != Role::kUnknown; }

bool has_role(const io::Row& row, Role role) {
  return std::ranges::any_of(row.fields, [&](const io::Field& field) {
    // A benchmark's summary has the same names, each for an object of statistics.
    const auto* nested = std::get_if<io::Verbatim>(&field.value);
    return (nested == nullptr || !nested->source.starts_with('{')) &&
           recognize(field.name).role == role;
  });
}

const io::Field* find_column(const io::Row& row, std::string_view name) {
  if (const io::Field* exact = row.find(name)) return exact;
  const auto found = std::ranges::find(row.fields, plain(name),
                                       [](const io::Field& field) { return plain(field.name); });
  return found == row.fields.end() ? nullptr : &*found;
}

bool has_columns(const io::Row& row, std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(names, [&](auto name) { return find_column(row, name) != nullptr; });
}

void TraceColumns::bind(const io::Row& row) {
  bound_.fill({});
  tags_.clear();
  if (column_at_.size() < row.fields.size()) column_at_.resize(row.fields.size());
  for (std::size_t position = 0; position < row.fields.size(); ++position) {
    const io::Field& field = row.fields[position];
    std::size_t& index = column_at_[position];
    if (index >= columns_.size() || columns_[index].name != field.name) index = column_of(field);
    const Binding binding{&field, index};
    Column& column = columns_[binding.column];
    const io::Cell& value = binding.field->value;
    if (!column.has_value && !io::is_null(value)) judge_by_value(column, value);
    if (column.tag && !io::is_null(value)) tags_.push_back({binding.field, column.tag});
    const auto role = static_cast<std::size_t>(column.role);
    if (role >= bound_.size()) continue;
    if (bound_[role].field)
      settle_rivals(bound_[role], binding);
    else
      bound_[role] = binding;
  }
}

std::size_t TraceColumns::column_of(const io::Field& field) {
  const std::size_t index =
      std::ranges::find(columns_, field.name, &Column::name) - columns_.begin();
  if (index < columns_.size()) return index;
  if (columns_.size() == kMaxColumns)
    throw io::BadRow("the file has over " + std::to_string(kMaxColumns) + " different keys");
  columns_.push_back({recognize(field.name), std::string(field.name)});
  return index;
}

void TraceColumns::judge_by_value(Column& column, const io::Cell& value) const {
  column.has_value = true;
  column.holds_numbers = io::as_number(value).has_value();
  column.holds_moments = is_moment(value);
  if (column.role == Role::kSession && column.is_vague) {
    if (only_session_id_) column.role = Role::kUnreadSession;
    if (!io::as_name(value)) column.role = Role::kUnknown;
  }
  if (column.tag && column.tag->name == "priority" && !column.holds_numbers &&
      std::holds_alternative<std::string_view>(value)) {
    column.role = Role::kUnreadPriority;
    column.tag = nullptr;
  }
}

void TraceColumns::settle_rivals(Binding& holder, Binding rival) {
  if (holder.column == rival.column)
    throw io::BadRow("the row has " + printable(rival.field->name) + " twice; keep one");
  const auto standing = [this](const Binding& binding) {
    const Column& column = columns_[binding.column];
    return std::tuple(io::is_null(binding.field->value), column.is_doubtful(), column.rank);
  };
  if (standing(rival) < standing(holder)) std::swap(holder, rival);
  // A column that has a value beside a better one means something else, in every row.
  if (!io::is_null(rival.field->value)) columns_[rival.column].role = Role::kUnknown;
}

std::string TraceColumns::name_of(Role role) const {
  const auto found = std::ranges::find(columns_, role, &Column::role);
  return found == columns_.end() ? "" : found->name;
}

bool TraceColumns::has_vague_times() const {
  return std::ranges::any_of(columns_, [](const Column& column) {
    return column.role == Role::kTimestamp && column.holds_numbers && column.is_doubtful();
  });
}

std::string TraceColumns::unknown_dates() const {
  const auto found = std::ranges::find_if(columns_, [](const Column& column) {
    return column.role == Role::kUnknown && column.holds_moments;
  });
  return found == columns_.end() ? "" : found->name;
}

bool TraceColumns::has_unknown_numbers() const {
  return std::ranges::any_of(columns_, [](const Column& column) {
    return column.role == Role::kUnknown && column.holds_numbers;
  });
}

std::string TraceColumns::list() const {
  std::string names;
  for (const Column& column : columns_) names += (names.empty() ? "" : ", ") + column.name;
  return names.empty() ? "none" : printable(names);
}

void TraceColumns::add_renamings(std::vector<TraceNotes::Renaming>& mapping) const {
  for (const Column& column : columns_) {
    if (column.role >= Role::kLinks || !column.has_value) continue;
    const std::string_view own = std::ranges::find(kSpellings, column.role, &Spelling::role)->name;
    const TraceNotes::Renaming renaming{column.name, std::string(own)};
    if (column.name != own && std::ranges::count(mapping, renaming) == 0)
      mapping.push_back(renaming);
  }
}

}  // namespace servecast::workload
