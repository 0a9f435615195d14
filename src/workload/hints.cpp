#include "workload/hints.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>

#include "base/random.h"
#include "base/spelling.h"
#include "io/json_rows.h"

namespace servecast::workload {
namespace {

/// What NeMo Agent Toolkit's client sends for `LOW`, `MEDIUM` and `HIGH`.
using Levels = std::array<double, 3>;
constexpr Levels kOutputLevels = {128, 512, 2048};
constexpr Levels kInterarrivalLevels = {50, 250, 750};

std::optional<long double> as_level(const io::Cell& cell, const Levels& levels) {
  constexpr std::array<std::string_view, 3> kNames = {"low", "medium", "high"};
  const auto* name = std::ranges::find(kNames, lower_case(io::as_name(cell).value_or("")));
  return name == kNames.end() ? io::as_number(cell) : levels.at(name - kNames.begin());
}

template <typename Member>
bool store(Member& member, std::optional<long double> value, double least, double most) {
  if (!value || *value < least || *value > most) return false;
  member = static_cast<Member>(*value);
  return true;
}

template <typename Member>
bool store(std::optional<Member>& member, std::optional<long double> value, double least,
           double most) {
  Member read{};
  if (!store(read, value, least, most)) return false;
  member = read;
  return true;
}

bool read_prefix(const io::Cell& cell, Hints& hints) {
  const std::string name = io::as_name(cell).value_or("");
  if (name.empty()) return false;
  hints.prefix = RandomStream(0, name).bits() | 1U;
  return true;
}

/// False if it is malformed; nothing if no hint has that name.
std::optional<bool> try_hint(std::string_view name, const io::Cell& cell, Tags& tags) {
  Hints& hints = tags.hints;
  if (name == "prefix_id") return read_prefix(cell, hints);
  if (name == "osl" || name == "expected_osl")
    return store(hints.output_tokens, as_level(cell, kOutputLevels), 1, kMaxRequestTokens);
  if (name == "iat" || name == "expected_iat")
    return store(hints.interarrival_ms, as_level(cell, kInterarrivalLevels), 0, kMaxRunMs);
  const std::optional<long double> number = io::as_number(cell);
  if (name == "total_requests") return store(hints.total_requests, number, 1, INT32_MAX);
  if (name == "reuse_budget") return store(hints.reuse_budget, number, 0, INT32_MAX);
  if (name == "latency_sensitivity") return store(hints.latency_sensitivity, number, 0, 1e9);
  if (name == "priority") return store(tags.priority, number, INT32_MIN, INT32_MAX);
  if (name == "strict_priority") return store(tags.strict_priority, number, 0, UINT32_MAX);
  return std::nullopt;
}

// Strings such as `osl:HIGH`, of which the first with a name counts.
void read_annotations(std::span<const io::Cell> items, Tags& tags) {
  for (const io::Cell& item : items | std::views::reverse) {
    const auto* text = std::get_if<std::string_view>(&item);
    const std::size_t colon = text ? text->find(':') : std::string_view::npos;
    if (text != nullptr && colon != std::string_view::npos)
      read_hint(text->substr(0, colon), text->substr(colon + 1), tags);
  }
}

void read_pin(const io::Cell& cell, Tags& tags) {
  try {
    find_tag_column("cache_control")->read("cache_control", cell, tags);
  } catch (const io::BadRow&) {
    ++tags.malformed_hints;
  }
}

}  // namespace

void read_hint(std::string_view name, const io::Cell& cell, Tags& tags) {
  if (!io::is_null(cell) && try_hint(name, cell, tags) == false) ++tags.malformed_hints;
}

void read_agent_hints(std::string_view /*name*/, const io::Cell& cell, Tags& tags) {
  io::NestedRow nested;
  if (!nested.parse(cell)) {
    ++tags.malformed_hints;
    return;
  }
  const io::Row& hints = nested.row();
  for (const io::Field& field : hints.fields) {
    // Annotations serve other ends too, but here any other key is misspelt, or Dynamo's own.
    if (io::is_null(field.value) || field.name == "speculative_prefill") continue;
    if (!try_hint(field.name, field.value, tags).value_or(false)) ++tags.malformed_hints;
  }
  // Only NeMo Agent Toolkit sends all three, and its priority counts down from the most urgent.
  const auto is_given = [&](std::string_view key) { return hints.find(key) != nullptr; };
  if (is_given("prefix_id") && is_given("priority") && is_given("latency_sensitivity"))
    tags.priority = static_cast<std::int32_t>(std::lround(tags.hints.latency_sensitivity));
}

void read_nvext(std::string_view name, const io::Cell& cell, Tags& tags) {
  io::NestedRow nested;
  if (!nested.parse(cell)) {
    ++tags.malformed_hints;
    return;
  }
  const io::Row& nvext = nested.row();
  if (const io::Field* annotations = nvext.find("annotations")) {
    if (!annotations->is_list) ++tags.malformed_hints;
    read_annotations(nvext.items(*annotations), tags);
  }
  if (const io::Field* hints = nvext.find("agent_hints"))
    read_agent_hints(name, hints->value, tags);
  if (const io::Field* control = nvext.find("cache_control")) read_pin(control->value, tags);
}

}  // namespace servecast::workload
