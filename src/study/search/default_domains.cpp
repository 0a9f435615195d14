#include "study/search/default_domains.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace servecast::study::search {
namespace {

using config::Role;
using config::Value;

struct DefaultDomain {
  std::string_view key;
  std::string_view choices;  // separated by spaces
};

// AISimulate's, by role.
constexpr std::array<std::string_view, 3> kBatchedTokens = {"8192 16384 32768", "8192 16384 32768",
                                                            "8192"};
constexpr std::array<std::string_view, 3> kSequences = {"256 512 1024", "1 2 4 8 16 32 64 128 256",
                                                        "256 512 1024"};
// Without a file the engine's own max_sequences stands, and smaller chunks may shorten the gaps.
constexpr std::array<std::string_view, 3> kBatchedTokensByFlags = {"2048 4096 8192 16384",
                                                                   "8192 16384 32768", ""};

constexpr auto kAfdDomains = std::to_array<DefaultDomain>({
    {"engine.afd.num_microbatches", "2 3 4"},
    {"engine.afd.pipeline_model", "optimistic conservative"},
});

constexpr auto kRouterDomains = std::to_array<DefaultDomain>({
    {"router.policy", "round_robin kv_router"},
    {"router.prefill_load_model.type", "none ais"},
    {"router.overlap_score_credit", "0 0.5 1"},
    {"router.prefill_load_scale", "0 0.25 0.5 1 2 4 8 16 32"},
    {"router.temperature", "0 0.2 0.5 1"},
});

struct Preset {
  std::string_view group;
  std::string_view name;
  std::string_view values;  // of the group's keys, separated by spaces; `~` leaves one out
};

struct PresetGroup {
  std::string_view name;
  std::string_view keys;
};

constexpr auto kPresetGroups = std::to_array<PresetGroup>({
    {"scaling_policy",
     "policy enable_throughput_scaling enable_load_scaling "
     "throughput_adjustment_interval_seconds load_adjustment_interval_seconds"},
    {"fpm_sampling", "max_num_fpm_samples fpm_sample_bucket_size"},
    {"load_sensitivity", "load_scaling_down_sensitivity load_min_observations"},
    {"load_predictor",
     "load_predictor load_predictor_log1p prophet_window_size kalman_q_level kalman_q_trend "
     "kalman_r kalman_min_points"},
});

constexpr auto kPresets = std::to_array<Preset>({
    {"scaling_policy", "disabled", "disabled"},
    {"scaling_policy", "throughput_180_5", "enabled true false 180 5"},
    {"scaling_policy", "throughput_600_5", "enabled true false 600 5"},
    {"scaling_policy", "load_180_5", "enabled false true 180 5"},
    {"scaling_policy", "load_180_10", "enabled false true 180 10"},
    {"scaling_policy", "hybrid_180_5", "enabled true true 180 5"},
    {"scaling_policy", "hybrid_600_5", "enabled true true 600 5"},
    {"fpm_sampling", "small", "32 4"},
    {"fpm_sampling", "default", "64 16"},
    {"fpm_sampling", "large", "128 16"},
    {"fpm_sampling", "fine", "128 64"},
    {"load_sensitivity", "aggressive", "70 3"},
    {"load_sensitivity", "default", "80 5"},
    {"load_sensitivity", "conservative", "90 8"},
    {"load_predictor", "constant_last", "constant"},
    {"load_predictor", "arima_raw", "arima false"},
    {"load_predictor", "arima_log1p", "arima true"},
    {"load_predictor", "prophet_w20_raw", "prophet false 20"},
    {"load_predictor", "prophet_w20_log1p", "prophet true 20"},
    {"load_predictor", "prophet_w50_raw", "prophet false 50"},
    {"load_predictor", "prophet_w50_log1p", "prophet true 50"},
    {"load_predictor", "kalman_default_raw", "kalman false"},
    {"load_predictor", "kalman_default_log1p", "kalman true"},
    {"load_predictor", "kalman_reactive_raw", "kalman false ~ 10 1 5 3"},
    {"load_predictor", "kalman_reactive_log1p", "kalman true ~ 10 1 5 3"},
});

/// Whether the schema has the key, and it can take this value.
bool is_built(const std::string& key, const Value& value) {
  const config::Field* field = config::find_field(key);
  return field != nullptr && field->support != config::Field::Support::kNotYet &&
         std::ranges::count(config::split(field->later_choices), value.text) == 0;
}

void add_unless_given(const std::string& key, std::string_view choices, Value& document) {
  if (document.find_path(key)) return;
  Value list = Value::list();
  for (const std::string_view choice : config::split(choices))
    if (Value value = config::plain_scalar(choice); is_built(key, value))
      list.items.push_back(std::move(value));
  if (!list.items.empty()) document.set_path(key + ".choices", std::move(list));
}

Value settings_of(const Preset& preset, const PresetGroup& group) {
  const std::vector<std::string_view> keys = config::split(group.keys);
  const std::vector<std::string_view> values = config::split(preset.values);
  Value settings = Value::map();
  for (std::size_t i = 0; i < values.size(); ++i)
    if (values[i] != "~") settings.set(keys[i], config::plain_scalar(values[i]));
  return settings;
}

/// `wanted` is a list of names, or null for all.
std::vector<Value> presets_of(const PresetGroup& group, const Value* wanted) {
  std::vector<std::string_view> names;
  std::vector<Value> bundles;
  for (const Preset& preset : kPresets) {
    if (preset.group != group.name) continue;
    names.push_back(preset.name);
    if (wanted == nullptr || std::ranges::count(wanted->items, preset.name, &Value::text) > 0)
      bundles.push_back(settings_of(preset, group));
  }
  if (wanted != nullptr && (bundles.empty() || bundles.size() != wanted->items.size()))
    fail_usage("{}planner.{}.preset must be default, false, or a list of some of {}",
               wanted->place.prefix(), group.name, fmt::join(names, ", "));
  return bundles;
}

bool has_own_key(const PresetGroup& group, const Value& planner) {
  return std::ranges::any_of(config::split(group.keys), [&](std::string_view key) {
    return key != "policy" && planner.find_path(key) != nullptr;
  });
}

}  // namespace

void add_default_domains(Value& document, const std::vector<Role>& roles, bool is_by_flags) {
  add_unless_given("engine.backend", "vllm sglang", document);
  for (const Role role : roles) {
    const config::Worker worker{.role = role};
    const auto index = static_cast<std::size_t>(role);
    add_unless_given(worker.key("scheduler.max_batched_tokens"),
                     (is_by_flags ? kBatchedTokensByFlags : kBatchedTokens).at(index), document);
    if (!is_by_flags)
      add_unless_given(worker.key("scheduler.max_sequences"), kSequences.at(index), document);
  }
  if (document.find_path("engine.afd"))
    for (const auto& [key, choices] : kAfdDomains)
      add_unless_given(std::string(key), choices, document);
  const Value* policy = document.find_path("router.policy");
  const bool may_route_by_cache =
      policy == nullptr || policy->is_map() || policy->text == "kv_router";
  const Value* router = document.find_path("router");
  if (router != nullptr && !router->place.file().empty() && may_route_by_cache)
    for (const auto& [key, choices] : kRouterDomains)
      add_unless_given(std::string(key), choices, document);
}

std::vector<Dimension> take_planner_presets(Value& document) {
  std::vector<Dimension> dimensions;
  Value* planner = document.find("planner");
  if (planner == nullptr || !planner->is_map()) return dimensions;
  const Value* policy = planner->find_path("policy");
  const bool is_pinned = policy != nullptr;
  for (const PresetGroup& group : kPresetGroups) {
    const std::optional<Value> preset =
        config::take_path(*planner, fmt::format("{}.preset", group.name));
    if (preset) planner->erase(group.name);
    const bool has_keys = has_own_key(group, *planner);
    if (preset ? preset->as_bool() == false : has_keys || is_pinned) continue;
    if (preset && has_keys)
      fail_usage("{}planner.{}.preset excludes the keys that it sets: {}", preset->place.prefix(),
                 group.name, fmt::join(config::split(group.keys), ", "));
    const Value* wanted = preset && preset->text != "default" ? &*preset : nullptr;
    dimensions.push_back({"planner", config::Domain(presets_of(group, wanted)), true});
  }
  return dimensions;
}

}  // namespace servecast::study::search
