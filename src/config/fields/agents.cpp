#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "config/fields/row.h"

namespace servecast::config {

template <>
Agents& slot::part_of<Agents>(const Scope& scope) {
  return scope.scenario.traffic.agents;
}

namespace {

using namespace row;

constexpr std::int64_t kMaxLanes = 1'000'000;
constexpr std::string_view kLanes = "traffic.load.agentic_lanes";
constexpr std::string_view kSnapshot = "traffic.load.agentic_snapshot";
constexpr std::string_view kSelections = "traffic.load.agentic_snapshot.initial_selections";
constexpr std::string_view kCursor = "traffic.load.agentic_snapshot.corpus_cursor";
constexpr std::string_view kProfile = "traffic.load.agentic_profile";

constexpr Condition kTimedLoad = {
    "an agent trace with a trace_timestamps load", [](const Scope& scope) {
      return scope.scenario.traffic.load.type == LoadType::kTraceTimestamps;
    }};
constexpr Condition kHasSnapshot = {
    "an agentic_snapshot", [](const Scope& scope) { return scope.scenario.given(kSnapshot); }};
constexpr Condition kHasProfile = {
    "an agentic_profile", [](const Scope& scope) { return scope.scenario.given(kProfile); }};

constexpr Field kPlayId = text("source_play_id", "");
constexpr Field kCutMs = number("t_star_ms", 0, 1e15, "");

void store_selections(const Scope& scope, const Value& written) {
  const auto is_selection = [](const Value& item) {
    return item.items.size() == 2 && item.find(kPlayId.path) && item.find(kCutMs.path);
  };
  if (!written.is_list() || written.items.empty() ||
      !std::ranges::all_of(written.items, is_selection))
    fail_usage("{}{} must be a list such as [{{source_play_id: a, t_star_ms: 1500}}]",
               written.place.prefix(), kSelections);
  std::vector<SnapshotSelection>& selections = scope.scenario.traffic.agents.initial_selections;
  for (const Value& item : written.items) {
    const auto read = [&](const Field& field) {
      return field.convert(*item.find(field.path),
                           fmt::format("{}[{}].{}", kSelections, selections.size(), field.path));
    };
    selections.push_back({read(kPlayId).text, read(kCutMs).number});
  }
}

Value load_selections(const Scope& scope) {
  Value list = Value::list();
  for (const SnapshotSelection& selection : scope.scenario.traffic.agents.initial_selections) {
    Value& item = list.items.emplace_back(Value::map());
    item.set(kPlayId.path, Value::of_text(selection.source_play_id));
    item.set(kCutMs.path, Value::of_number(selection.t_star_ms));
  }
  return list.items.empty() ? Value{} : list;
}

Value default_duration(const Scope& scope) {
  return kHasProfile.holds(scope) ? Value::of_number(3600) : Value{};
}

constexpr auto kAgentFields = std::to_array<Field>({
    integer("load.agentic_lanes", 1, kMaxLanes,
            "Agent runs in flight. Without it they start when they did.")
        .only(kTimedLoad)
        .into(kAt<&Agents::lanes>),
    integer("load.agentic_snapshot.seed", 0, 0x1p63,
            "Seed of the points, 25% to 75% into a run, at which lanes start.")
        .required()
        .only(kHasSnapshot)
        .into(kAt<&Agents::snapshot_seed>),
    anything("load.agentic_snapshot.initial_selections",
             "Those points outright: a {source_play_id, t_star_ms} for each lane.")
        .only(kHasSnapshot)
        .into({store_selections, load_selections}),
    integer("load.agentic_snapshot.corpus_cursor", 0, 0x1p63,
            "With initial_selections: the place in the trace of the next run to take.")
        .only(kHasSnapshot)
        .into(kAt<&Agents::corpus_cursor>),
    boolean("load.agentic_warmup", "Fill the caches with each lane's history before measuring.")
        .by_default("false")
        .only(kHasSnapshot)
        .into(kAt<&Agents::warmup>),
    choice("load.agentic_warmup_policy", "repeated_prefixes live_trajectory_v1 primers_only",
           "How the caches are warmed.")
        .by_default("repeated_prefixes")
        .not_yet(),
    positive("load.agentic_profile.duration_seconds", kMaxSeconds,
             "For how long lanes take new copies of runs.")
        .by_default({"3600", default_duration})
        .only(kHasProfile)
        .into(kAt<&Agents::duration_seconds>),
    number("load.agentic_profile.response_grace_seconds", 0, kMaxSeconds,
           "How much longer requests may take before they are canceled.")
        .by_default("30")
        .only(kHasProfile)
        .into(kAt<&Agents::response_grace_seconds>),
    number("load.agentic_profile.cancel_drain_seconds", 0, kMaxSeconds,
           "Limit on acknowledging a cancellation. That takes no time, so it always holds.")
        .by_default("10")
        .only(kHasProfile)
        .into(kAt<&Agents::cancel_drain_seconds>),
    positive("load.agentic_profile.tree_idle_cap_seconds", kMaxSeconds,
             "The longest that a run waits with no request in flight.")
        .by_default("300")
        .only(kHasProfile)
        .into(kAt<&Agents::tree_idle_cap_seconds>),
    positive("load.agentic_profile.global_idle_cap_seconds", kMaxSeconds,
             "The longest that all runs wait with no request in flight.")
        .by_default("10")
        .only(kHasProfile)
        .into(kAt<&Agents::global_idle_cap_seconds>),
});

void check_selections(const Scenario& scenario, std::int64_t lanes) {
  const Agents& agents = scenario.traffic.agents;
  if (agents.initial_selections.empty() == agents.corpus_cursor.has_value())
    fail_usage("{} needs initial_selections and corpus_cursor together, or neither",
               scenario.where(kSnapshot));
  if (!agents.corpus_cursor) return;
  if (std::ssize(agents.initial_selections) != lanes)
    fail_usage("{} needs an entry for each lane: it has {}, and agentic_lanes is {}",
               scenario.where(kSelections), agents.initial_selections.size(), lanes);
  if (*agents.corpus_cursor < lanes)
    fail_usage("{} must be at least the number of lanes, {}", scenario.where(kCursor), lanes);
}

}  // namespace

std::span<const Field> agent_fields() { return kAgentFields; }

void check_agents(const Scenario& scenario) {
  const Traffic& traffic = scenario.traffic;
  if (!scenario.given(kSnapshot)) {
    if (scenario.given(kProfile))
      fail_usage("{} needs an agentic_snapshot, such as {{seed: 1}}", scenario.where(kProfile));
    return;
  }
  if (traffic.source.type != SourceType::kTrace)
    fail_usage("{} would have no effect: it applies only to an agent trace",
               scenario.where(kSnapshot));
  const std::int64_t lanes = traffic.agents.lanes.value_or(
      traffic.load.type == LoadType::kConcurrency ? traffic.load.concurrency : 0);
  if (lanes == 0 || lanes > kMaxLanes)
    fail_usage("{} needs {}, from 1 to {}", scenario.where(kSnapshot), kLanes, kMaxLanes);
  check_selections(scenario, lanes);
}

}  // namespace servecast::config
