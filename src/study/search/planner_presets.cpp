#include "study/search/planner_presets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/error.h"

namespace servecast::study::search {
namespace {

using config::Value;

constexpr std::string_view kScalingPolicy = "scaling_policy";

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
     "enable_throughput_scaling enable_load_scaling "
     "throughput_adjustment_interval_seconds load_adjustment_interval_seconds"},
    {"fpm_sampling", "max_num_fpm_samples fpm_sample_bucket_size"},
    {"load_sensitivity", "load_scaling_down_sensitivity load_min_observations"},
    {"load_predictor",
     "load_predictor load_predictor_log1p prophet_window_size kalman_q_level kalman_q_trend "
     "kalman_r kalman_min_points"},
});

constexpr auto kPresets = std::to_array<Preset>({
    {"scaling_policy", "disabled", "~"},
    {"scaling_policy", "throughput_180_5", "true false 180 5"},
    {"scaling_policy", "throughput_600_5", "true false 600 5"},
    {"scaling_policy", "load_180_5", "false true 180 5"},
    {"scaling_policy", "load_180_10", "false true 180 10"},
    {"scaling_policy", "hybrid_180_5", "true true 180 5"},
    {"scaling_policy", "hybrid_600_5", "true true 600 5"},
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

bool reads(const Value& document, std::string_view key, std::string_view text) {
  const Value* written = document.find_path(key);
  return written != nullptr && written->text == text;
}

/// Its `text` is the preset's name.
Value settings_of(const Preset& preset, const PresetGroup& group) {
  const std::vector<std::string_view> keys = config::split(group.keys);
  const std::vector<std::string_view> values = config::split(preset.values);
  Value settings = Value::map();
  settings.text = preset.name;
  for (std::size_t i = 0; i < values.size(); ++i)
    if (values[i] != "~") settings.set(keys[i], config::plain_scalar(values[i]));
  return settings;
}

std::vector<Value> presets_of(const PresetGroup& group) {
  std::vector<Value> presets;
  for (const Preset& preset : kPresets)
    if (preset.group == group.name) presets.push_back(settings_of(preset, group));
  return presets;
}

/// `wanted` lists names, and mappings of the group's keys.
std::vector<Value> listed_presets(const PresetGroup& group, const Value& wanted) {
  const std::vector<Value> known = presets_of(group);
  const std::vector<std::string_view> keys = config::split(group.keys);
  const auto is_own = [&](const Value& entry) { return std::ranges::count(keys, entry.key) > 0; };
  std::vector<Value> presets;
  for (const Value& entry : wanted.items) {
    const auto named = std::ranges::find(known, entry.text, &Value::text);
    if (named != known.end()) presets.push_back(*named);
    if (entry.is_map() && std::ranges::all_of(entry.items, is_own)) presets.push_back(entry);
  }
  if (wanted.is_list() && !presets.empty() && presets.size() == wanted.items.size()) return presets;
  std::vector<std::string_view> names(known.size());
  std::ranges::transform(known, names.begin(), &Value::text);
  fail_usage(
      "{}planner.{}.preset must be default, false, or a list of some of {}, or of mappings of {}",
      wanted.place.prefix(), group.name, fmt::join(names, ", "), fmt::join(keys, ", "));
}

/// Those that can make a difference, given the keys that are pinned.
std::vector<Value> default_presets(const PresetGroup& group, const Value& document) {
  std::vector<Value> presets = presets_of(group);
  const bool has_sla = reads(document, "planner.target", "sla") ||
                       document.find_path("planner.target.choices") != nullptr;
  const bool has_policy = document.find_path("planner.policy") != nullptr;
  std::erase_if(presets, [&](const Value& preset) {
    if (group.name != kScalingPolicy) return !has_sla;
    if (preset.text == "disabled") return has_policy;
    return !has_sla && !preset.text.starts_with("load_");
  });
  return presets;
}

void add_policies(std::vector<Value>& presets, const Value& planner) {
  for (Value& settings : presets) {
    const bool is_off = settings.text == "disabled";
    if (is_off || !planner.find_path("policy"))
      settings.set("policy", Value::of_text(is_off ? "disabled" : "enabled"));
  }
}

void fill_in_planner(Value& document, const config::Search& search) {
  const bool has_sla = document.find_path("evaluation.sla.ttft_ms") != nullptr &&
                       document.find_path("evaluation.sla.itl_ms") != nullptr;
  if (has_sla && !document.find_path("planner.target"))
    document.set_path("planner.target", Value::of_text("sla"));
  if (search.max_candidate_gpus && !document.find_path("planner.max_num_gpus"))
    document.set_path("planner.max_num_gpus", Value::of_integer(*search.max_candidate_gpus));
}

}  // namespace

bool may_scale(const Value& document) {
  const Value* planner = document.find("planner");
  return planner != nullptr && planner->is_map() && !reads(document, "planner.policy", "disabled");
}

std::vector<Dimension> take_planner_presets(Value& document, const config::Search& search) {
  fill_in_planner(document, search);
  Value& planner = *document.find("planner");
  std::vector<Dimension> dimensions;
  for (const PresetGroup& group : kPresetGroups) {
    const std::string key = fmt::format("{}.preset", group.name);
    const std::optional<Value> preset = config::take_path(planner, key);
    if (preset && planner.find(group.name)->items.empty()) planner.erase(group.name);
    const std::vector<std::string_view> keys = config::split(group.keys);
    const bool has_keys =
        std::ranges::any_of(keys, [&](std::string_view own) { return planner.find_path(own); });
    if (preset ? preset->as_bool() == false : has_keys) continue;
    if (has_keys)
      fail_usage("{}planner.{} excludes the keys that it sets: {}", preset->place.prefix(), key,
                 fmt::join(keys, ", "));
    std::vector<Value> presets = preset && preset->text != "default"
                                     ? listed_presets(group, *preset)
                                     : default_presets(group, document);
    if (group.name == kScalingPolicy) add_policies(presets, planner);
    if (!presets.empty())
      dimensions.push_back({"planner", config::Domain(std::move(presets)), group.name});
  }
  const bool has_switch = !dimensions.empty() && dimensions.front().group == kScalingPolicy;
  if (!has_switch && !planner.find_path("policy")) planner.set("policy", Value::of_text("enabled"));
  return dimensions;
}

bool has_effect(const Dimension& presets, const Value& document) {
  if (presets.group == kScalingPolicy) return true;
  if (!reads(document, "planner.policy", "enabled") || !reads(document, "planner.target", "sla"))
    return false;
  const auto is_on = [&](std::string_view key, bool by_default) {
    const Value* written = document.find_path(key);
    return written ? written->as_bool() == true : by_default;
  };
  if (presets.group == "load_predictor") return is_on("planner.enable_throughput_scaling", true);
  return presets.group != "load_sensitivity" || is_on("planner.enable_load_scaling", false);
}

}  // namespace servecast::study::search
