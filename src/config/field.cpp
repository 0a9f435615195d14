#include "config/field.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/spelling.h"
#include "config/yaml.h"
#include "io/text_file.h"

namespace servecast::config {
namespace {

using Type = Field::Type;

bool is_within_limits(const Field& field, double number) {
  return (field.excludes_min ? number > field.min : number >= field.min) && number <= field.max;
}

bool is_name(const Value& value) {
  return value.is_scalar() && !value.text.empty() && value.text.find('\0') == std::string::npos;
}

/// Lets `vLLM` pass for `vllm`, and `constant-rate` for `constant_rate`.
std::string folded(std::string_view name) {
  std::string plain = lower_case(name);
  std::ranges::replace(plain, '-', '_');
  return plain;
}

std::optional<Value> as_choice(std::string_view choices, const Value& written) {
  const std::vector<std::string_view> names = split(choices);
  const auto match = std::ranges::find(names, folded(written.text), folded);
  if (match == names.end()) return std::nullopt;
  Value choice = Value::of_text(std::string(*match));
  choice.integer = match - names.begin();
  return choice;
}

std::optional<Value> as_paths(const Value& written) {
  Value paths = Value::list();
  for (const Value& item : written.is_list() ? written.items : std::vector{written}) {
    if (!is_name(item)) return std::nullopt;
    paths.items.push_back(Value::of_text(io::resolve_path(item.text, item.place.file())));
  }
  return paths.items.empty() ? std::nullopt : std::optional(paths);
}

Value as_name_or_path(const Value& written) {
  const std::string path = io::resolve_path(written.text, written.place.file());
  return Value::of_text(written.text.starts_with('~') || holds_description(path) ? path
                                                                                 : written.text);
}

std::optional<Value> as_shares(const Value& written) {
  Value shares = Value::list();
  for (const Value& item : written.items) {
    const std::optional<double> share = item.as_number();
    if (!share || *share < 0 || *share > 1) return std::nullopt;
    shares.items.push_back(Value::of_number(*share));
  }
  return written.is_list() ? std::optional(shares) : std::nullopt;
}

std::optional<Value> as_type(const Field& field, const Value& written) {
  switch (field.type) {
    case Type::kBool:
      if (const auto truth = written.as_bool()) return Value::of_bool(*truth);
      break;
    case Type::kInteger:
      if (const auto whole = written.as_integer();
          whole && is_within_limits(field, static_cast<double>(*whole)))
        return Value::of_integer(*whole);
      break;
    case Type::kNumber:
      if (const auto real = written.as_number(); real && is_within_limits(field, *real))
        return Value::of_number(*real);
      break;
    case Type::kChoice:
      return as_choice(field.choices, written);
    case Type::kText:
      if (is_name(written)) return Value::of_text(written.text);
      break;
    case Type::kNameOrPath:
      if (is_name(written)) return as_name_or_path(written);
      break;
    case Type::kPaths:
      return as_paths(written);
    case Type::kShares:
      return as_shares(written);
    case Type::kMapping:
      if (written.is_map()) return written;
      break;
    case Type::kList:
      if (written.is_list() && std::ranges::all_of(written.items, &Value::is_map) &&
          is_within_limits(field, static_cast<double>(written.items.size())))
        return written;
      break;
    case Type::kAnything:
      return written;
  }
  return std::nullopt;
}

std::string hint_for(const Field& field, const Value& written) {
  if (written.find("choices") || written.find("range"))
    return "; a prediction takes one value, not a search domain";
  if (field.type != Type::kChoice || !written.is_scalar()) return "";
  const auto nearest = nearest_names(written.text, split(field.choices), 1);
  return nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest.front());
}

}  // namespace

Value Field::default_value() const {
  if (!default_yaml.starts_with('{') && !default_yaml.starts_with('['))
    return plain_scalar(default_yaml);
  std::vector<std::string> no_warnings;
  return parse_yaml(default_yaml, {}, no_warnings);
}

Value Field::convert(const Value& written, std::string_view key) const {
  if (!unset_word.empty() && lower_case(written.text) == unset_word) return {};
  if (std::optional<Value> value = as_type(*this, written)) return *std::move(value);
  if (as_choice(later_choices, written))
    fail_usage("{}{}: {} is not supported{}; use {}{}", written.place.prefix(), key, written.text,
               instead.empty() ? " yet" : "", expected(), instead);
  fail_usage("{}{} must be {}, not {}{}", written.place.prefix(), key, expected(),
             written.describe(), hint_for(*this, written));
}

std::string Field::expected() const {
  const std::string or_word = unset_word.empty() ? "" : fmt::format(", or {}", unset_word);
  switch (type) {
    case Type::kBool:
      return "true or false";
    case Type::kInteger:
      return fmt::format("an integer from {} to {:g}{}", min, max, or_word);
    case Type::kNumber:
      return excludes_min ? fmt::format("a number above {} and at most {:g}{}", min, max, or_word)
                          : fmt::format("a number from {} to {:g}{}", min, max, or_word);
    case Type::kChoice:
      return fmt::format("one of {}", fmt::join(split(choices), ", "));
    case Type::kText:
      return "a name";
    case Type::kNameOrPath:
      return "a name or a path";
    case Type::kPaths:
      return "a path or a list of paths";
    case Type::kShares:
      return "a list of numbers from 0 to 1";
    case Type::kMapping:
      return "a mapping";
    case Type::kList:
      return fmt::format("a list of up to {} mappings", max);
    case Type::kAnything:
      break;
  }
  return "anything";
}

std::vector<BoundField> bind_fields(Scenario& scenario) {
  std::vector<BoundField> bound;
  for (const Section& section : sections()) {
    if (section.prefix == kRolePrefix) {
      for (Worker& worker : scenario.engine.workers)
        for (const Field& field : section.fields)
          bound.push_back({worker.key(field.path), field, {scenario, &worker}});
    } else {
      for (const Field& field : section.fields)
        bound.push_back({std::string(section.prefix).append(field.path), field, {scenario}});
    }
  }
  return bound;
}

std::vector<BoundField> bind_items(const BoundField& outer, std::size_t index) {
  const std::string prefix =
      outer.field.type == Type::kList ? fmt::format("{}[{}].", outer.key, index) : outer.key + '.';
  Scope scope = outer.scope;
  scope.item = outer.field.slot.item(outer.scope, index);
  std::vector<BoundField> bound;
  for (const Field& field : outer.field.items())
    bound.push_back({prefix + std::string(field.path), field, scope});
  return bound;
}

std::string where_in_list(const Scenario& scenario, std::string_view list, std::size_t index,
                          std::string_view key) {
  const Value& item = scenario.written.find_path(list)->items.at(index);
  const Value* entry = item.find_path(key);
  return fmt::format("{}{}[{}].{}", (entry ? *entry : item).place.prefix(), list, index, key);
}

std::vector<Role> roles_of(const Value& document) {
  const auto has = [&](std::string_view key, std::string_view choice) {
    const Value* written = document.find_path(key);
    return written != nullptr && lower_case(written->text) == choice;
  };
  const bool has_one_phase =
      has("engine.afd.phase", "prefill") || has("engine.afd.phase", "decode");
  if (has("engine.mode", "disaggregated") || (has("engine.mode", "afd") && has_one_phase))
    return {Role::kPrefill, Role::kDecode};
  return {Role::kAggregated};
}

bool holds_description(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path, unreadable) ||
         std::filesystem::is_regular_file(path + "/config.json", unreadable);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
    start += parts.back().size() + 1;
  }
  return parts;
}

}  // namespace servecast::config
