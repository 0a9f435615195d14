#include "workload/tags.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/json_rows.h"
#include "workload/formats/values.h"
#include "workload/hints.h"

namespace servecast::workload {
namespace {

constexpr std::size_t kMaxClasses = 1000;
constexpr auto kHints =
    std::to_array<std::string_view>({"prefix_id", "total_requests", "reuse_budget", "expected_osl",
                                     "expected_iat", "latency_sensitivity"});

Duration pin_of(std::string_view name, const io::Cell& cell, long double ms) {
  if (ms < 0 || ms > kMaxRunMs) refuse(name, cell, "a time of 0 or more");
  return from_ms(static_cast<double>(ms));
}

/// `{"type": "ephemeral", "ttl": "5m"}`. A bare number is seconds, and no `ttl` is five minutes.
void read_cache_control(std::string_view name, const io::Cell& cell, Tags& tags) {
  io::NestedRow control;
  if (!control.parse(cell)) refuse(name, cell, R"(an object such as {"ttl": "30s"})");
  const io::Field* ttl = control.row().find("ttl");
  if (!ttl) {
    tags.cache_pin = from_ms(300e3);
    return;
  }
  const std::string text = io::as_name(ttl->value).value_or("");
  const std::string_view digits = std::string_view(text).substr(0, text.find_first_of("smh"));
  const std::string_view unit = std::string_view(text).substr(digits.size());
  constexpr auto kUnitsMs = std::to_array<std::pair<std::string_view, double>>(
      {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}});
  const auto* found = std::ranges::find_if(kUnitsMs, [&](auto& one) { return one.first == unit; });
  const auto count = unit.empty() ? io::as_number(ttl->value) : io::as_number(digits);
  if (found == kUnitsMs.end() || !count)
    refuse("cache_control.ttl", ttl->value, R"(a time such as "30s", "5m" or "1h")");
  tags.cache_pin = pin_of("cache_control.ttl", ttl->value, *count * found->second);
}

template <auto kMember, std::int64_t kLeast, std::int64_t kMost>
void read_whole(std::string_view name, const io::Cell& cell, Tags& tags) {
  tags.*kMember = whole_number(name, cell, kLeast, kMost);
}

template <auto kMember>
void read_name(std::string_view name, const io::Cell& cell, Tags& tags) {
  tags.*kMember = name_in(name, cell);
}

/// A column may spell its name in other ways than `read_hint` knows.
template <std::size_t kIndex>
void read_listed_hint(std::string_view /*name*/, const io::Cell& cell, Tags& tags) {
  read_hint(kHints[kIndex], cell, tags);
}
template <std::size_t kIndex>
constexpr TagColumn kHintColumn = {kHints[kIndex], read_listed_hint<kIndex>};

constexpr auto kColumns = std::to_array<TagColumn>({
    {"request_id", read_name<&Tags::request_id>},
    {"policy_class", read_name<&Tags::policy_class>},
    {"priority", read_whole<&Tags::priority, INT32_MIN, INT32_MAX>},
    {"strict_priority", read_whole<&Tags::strict_priority, 0, UINT32_MAX>},
    {"dp_rank", read_whole<&Tags::dp_rank, kAnyRank, INT16_MAX>},
    {"prefill_dp_rank", read_whole<&Tags::prefill_dp_rank, kAnyRank, INT16_MAX>},
    {"metadata",
     [](std::string_view name, const io::Cell& cell, Tags& tags) {
       std::optional<std::string> json = io::as_json(cell);
       if (!json) refuse(name, cell, "valid JSON");
       tags.metadata = *std::move(json);
     }},
    {"cache_ttl_ms",
     [](std::string_view name, const io::Cell& cell, Tags& tags) {
       tags.cache_pin = pin_of(name, cell, io::as_number(cell).value_or(-1));
     }},
    {"cache_control", read_cache_control},
    {"agent_hints", read_agent_hints},
    {"nvext", read_nvext},
    kHintColumn<0>,
    kHintColumn<1>,
    kHintColumn<2>,
    kHintColumn<3>,
    kHintColumn<4>,
    kHintColumn<5>,
});

}  // namespace

std::span<const TagColumn> tag_columns() { return kColumns; }

const TagColumn* find_tag_column(std::string_view name) {
  const auto* found = std::ranges::find(kColumns, name, &TagColumn::name);
  return found == kColumns.end() ? nullptr : found;
}

TagTable::TagTable(std::span<const DeclaredClass> classes)
    : classes_(classes.begin(), classes.end()) {}

TagTable::Index TagTable::add(Tags tags) {
  malformed_hints_ += std::exchange(tags.malformed_hints, 0);
  if (tags == Tags{}) return kNone;
  std::uint16_t number = 0;
  if (!tags.policy_class.empty()) {
    number = 1 + (std::ranges::find(classes_, tags.policy_class, &DeclaredClass::name) -
                  classes_.begin());
    if (number > kMaxClasses)
      throw io::BadRow(fmt::format("policy_class has over {} different values", kMaxClasses));
    if (number > classes_.size()) classes_.push_back({tags.policy_class});
    if (!tags.priority) tags.priority = classes_[number - 1].priority;
  }
  highest_dp_rank_ = std::max<int>({highest_dp_rank_, tags.dp_rank, tags.prefill_dp_rank});
  if (entries_.empty() || entries_.back().tags != tags)
    entries_.push_back({std::move(tags), number});
  return entries_.size();
}

void TagTable::apply(Index index, Request& request) const {
  if (index == kNone) return;
  const auto& [tags, policy_class] = entries_[index - 1];
  request.priority = tags.priority.value_or(0);
  request.strict_priority = tags.strict_priority;
  request.policy_class = policy_class;
  request.dp_rank = tags.dp_rank;
  request.prefill_dp_rank = tags.prefill_dp_rank;
  request.cache_pin = tags.cache_pin;
  request.hints = tags.hints;
}

void TagTable::apply(Index index, Identity& identity) const {
  if (index == kNone) return;
  const Tags& tags = entries_[index - 1].tags;
  if (!tags.request_id.empty()) identity.request_id = tags.request_id;
  identity.metadata = tags.metadata;
  identity.policy_class = tags.policy_class;
  identity.priority = tags.priority.value_or(0);
  identity.strict_priority = tags.strict_priority;
}

std::vector<std::string> TagTable::class_names() const {
  std::vector<std::string> names;
  names.reserve(classes_.size());
  for (const DeclaredClass& named : classes_) names.push_back(named.name);
  return names;
}

}  // namespace servecast::workload
