#include "study/compare/vary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "config/known_keys.h"
#include "config/yaml.h"
#include "study/compare/compare.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;

std::string as_flag(const std::string& key) {
  std::string flag = key.substr(key.find_first_not_of('-'));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

bool is_flag(const std::string& key) {
  return std::ranges::count(config::flags(), as_flag(key), &config::Flag::name) > 0;
}

void add_varied(const Varied& setting, config::Inputs& inputs) {
  if (!is_flag(setting.key)) {
    inputs.overrides.push_back(setting.key + '=' + config::to_yaml(setting.value));
    return;
  }
  // A flag that may be repeated would add to the common one.
  const std::string flag = as_flag(setting.key);
  std::erase_if(inputs.flags, [&](const config::FlagValue& use) { return use.name == flag; });
  inputs.flags.push_back({flag, setting.text});
}

/// A word that is no section but is near a flag was meant as that flag.
void require_flag_or_key(const Varied& setting) {
  if (is_flag(setting.key) || setting.key.find('.') != std::string::npos) return;
  Value document = Value::map();
  document.set(setting.key, setting.value);
  try {
    config::require_known_keys(document);
  } catch (const Error&) {
    std::vector<std::string_view> names;
    for (const config::Flag& flag : config::flags()) names.push_back(flag.name);
    if (const auto nearest = nearest_names(as_flag(setting.key), names, 3); !nearest.empty())
      fail_usage("--vary {} is no flag or key; did you mean {}?", printable(setting.key),
                 fmt::join(nearest, " or "));
  }
}

/// A value that cannot be applied fails its own variant, later.
bool load_alike(const config::Inputs& inputs, const Varied& first, const Varied& second) try {
  return to_json(load_with(inputs, {first}).root) == to_json(load_with(inputs, {second}).root);
} catch (const Error&) {
  return false;
}

std::vector<Varied> read_vary(const std::string& written) {
  const std::size_t equals = written.find('=');
  if (equals == std::string::npos || written.find_first_not_of('-') == equals)
    fail_usage("--vary {}: expected a flag or key and its values, such as tp=1,2,4",
               printable(written));
  std::vector<std::string> warnings;
  const Value list = config::parse_yaml('[' + written.substr(equals + 1) + ']',
                                        config::Place::named("--vary"), warnings);
  if (!list.is_list() || list.items.empty())
    fail_usage("--vary {}: give values between commas", printable(written));
  std::vector<Varied> settings;
  settings.reserve(list.items.size());
  for (const Value& value : list.items)
    settings.push_back(
        {written.substr(0, equals), value.is_scalar() ? value.text : to_json(value), value});
  require_flag_or_key(settings.front());
  return settings;
}

}  // namespace

std::vector<Combination> combinations(const std::vector<std::string>& vary, std::size_t sources) {
  std::vector<Combination> all(1);
  for (const std::string& written : vary) {
    const std::vector<Varied> settings = read_vary(written);
    if (std::ranges::find(all.front(), settings.front().key, &Varied::key) != all.front().end())
      fail_usage("--vary {} is given twice; list all its values in one",
                 printable(settings.front().key));
    if (sources * all.size() * settings.size() > kMaxVariants)
      fail_usage("--vary makes more than {} variants; `servecast recommend` searches larger spaces",
                 kMaxVariants);
    std::vector<Combination> longer;
    for (const Combination& start : all)
      for (const Varied& setting : settings) longer.emplace_back(start).push_back(setting);
    all = std::move(longer);
  }
  return all;
}

config::Document load_with(config::Inputs inputs, const Combination& combination) {
  for (const Varied& setting : combination) add_varied(setting, inputs);
  return config::load_document(inputs);
}

void require_not_undone(const std::vector<Combination>& all, const config::Inputs& inputs) {
  config::Inputs plain = inputs;
  plain.overrides.clear();
  for (std::size_t i = 0; i < all.front().size() && !inputs.overrides.empty(); ++i) {
    const Varied& first = all.front()[i];
    const Varied& last = all.back()[i];
    if (load_alike(inputs, first, last) && !load_alike(plain, first, last))
      fail_usage(
          "--vary {} would have no effect: a --set writes the same key, or a section that "
          "holds it, afterwards. Drop that --set, or vary the dotted key",
          printable(first.key));
  }
}

}  // namespace servecast::study
