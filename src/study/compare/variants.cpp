#include "study/compare/variants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/spelling.h"
#include "config/yaml.h"
#include "study/saved_run.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;

/// One value of one `--vary`.
struct Setting {
  std::string key;
  std::string text;
  Value value;

  void add_to(config::Inputs& inputs) const {
    std::string flag = key.substr(key.find_first_not_of('-'));
    std::ranges::replace(flag, '_', '-');
    if (std::ranges::find(config::flags(), flag, &config::Flag::name) == config::flags().end()) {
      inputs.overrides.push_back(key + '=' + config::to_yaml(value));
      return;
    }
    // A flag that may be repeated would add to the common one.
    std::erase_if(inputs.flags, [&](const config::FlagValue& use) { return use.name == flag; });
    inputs.flags.push_back({flag, text});
  }
};
using Combination = std::vector<Setting>;

std::vector<Setting> read_vary(const std::string& written) {
  const std::size_t equals = written.find('=');
  if (equals == std::string::npos || written.find_first_not_of('-') == equals)
    fail_usage("--vary {}: expected a flag or key and its values, such as tp=1,2,4",
               printable(written));
  std::vector<std::string> warnings;
  const Value list = config::parse_yaml('[' + written.substr(equals + 1) + ']',
                                        config::Place::named("--vary"), warnings);
  if (!list.is_list() || list.items.empty())
    fail_usage("--vary {}: give values between commas", printable(written));
  std::vector<Setting> settings;
  settings.reserve(list.items.size());
  for (const Value& value : list.items)
    settings.push_back(
        {written.substr(0, equals), value.is_scalar() ? value.text : to_json(value), value});
  return settings;
}

std::vector<Combination> combinations(const std::vector<std::string>& vary, std::size_t sources) {
  std::vector<Combination> all(1);
  for (const std::string& written : vary) {
    const std::vector<Setting> settings = read_vary(written);
    if (std::ranges::find(all.front(), settings.front().key, &Setting::key) != all.front().end())
      fail_usage("--vary {} is given twice; list all its values in one",
                 printable(settings.front().key));
    if (sources * all.size() * settings.size() > kMaxVariants)
      fail_usage("--vary makes more than {} variants; `servecast recommend` searches larger spaces",
                 kMaxVariants);
    std::vector<Combination> longer;
    for (const Combination& start : all)
      for (const Setting& setting : settings) longer.emplace_back(start).push_back(setting);
    all = std::move(longer);
  }
  return all;
}

struct Source {
  std::string name;
  config::Inputs inputs;
  config::Document document{};   // before `--vary`
  std::optional<Value> saved{};  // the summary of a run that need not be repeated

  config::Document with(const Combination& combination) const {
    if (combination.empty()) return document;
    config::Inputs varied = inputs;
    for (const Setting& setting : combination) setting.add_to(varied);
    return config::load_document(varied);
  }
};

Source open_source(const CompareSource& written, const CompareInputs& all) {
  Source source{written.name, all.common};
  source.inputs.text = written.text;
  source.inputs.file.reset();
  if (!written.text && is_folder(written.name)) {
    SavedRun run = open_saved_run(written.name);
    source.inputs.file = run.configuration;
    const config::Inputs& common = all.common;
    if (all.vary.empty() && common.flags.empty() && common.overrides.empty() &&
        common.server_commands.empty())
      source.saved = std::move(run.summary);
  } else if (!written.text && !written.name.empty()) {
    source.inputs.file = written.name;
  }
  source.document = config::load_document(source.inputs);
  return source;
}

std::vector<Source> open_sources(const CompareInputs& inputs) {
  std::vector<Source> sources;
  const config::Inputs& common = inputs.common;
  if (common.file || common.text || inputs.sources.empty())
    sources.push_back(open_source({common.file.value_or(""), common.text}, inputs));
  for (const CompareSource& written : inputs.sources)
    sources.push_back(open_source(written, inputs));
  return sources;
}

/// A saved run's traffic is settled; otherwise the first that is written counts.
const Source& source_of_traffic(const std::vector<Source>& sources) {
  auto found =
      std::ranges::find_if(sources, [](const Source& one) { return one.saved.has_value(); });
  if (found == sources.end())
    found = std::ranges::find_if(sources, [](const Source& one) {
      return one.document.root.find_path("traffic") != nullptr;
    });
  return found == sources.end() ? sources.front() : *found;
}

std::string traffic_of(const Value& document) {
  const Value* traffic = document.find_path("traffic");
  return traffic ? to_json(*traffic) : "";
}

Variant make_variant(const Source& source, const Source& traffic, const Combination& combination) {
  Variant variant{.name = source.name, .is_saved = source.saved.has_value()};
  for (const Setting& setting : combination)
    variant.name +=
        fmt::format("{}{}={}", variant.name.empty() ? "" : " ", setting.key, setting.text);
  try {
    config::Document document = source.with(combination);
    if (&source != &traffic && !source.saved) {
      const config::Document shared = traffic.with(combination);
      const Value* section = shared.root.find_path("traffic");
      document.root.set("traffic", section ? *section : Value{});
      document.traffic_is_whole = shared.traffic_is_whole;
    }
    variant.scenario = config::read_scenario(std::move(document));
  } catch (const Error& error) {
    if (source.saved) throw;
    variant.failure = error;
  }
  if (source.saved) variant.summary = *source.saved;
  return variant;
}

void add_leaves(const Value& node, const std::string& key, std::vector<Value>& leaves) {
  if (!node.is_map()) {
    leaves.emplace_back(node).key = key;
    return;
  }
  for (const Value& entry : node.items)
    add_leaves(entry, key.empty() ? entry.key : key + '.' + entry.key, leaves);
}

void require_one_traffic(const std::vector<Variant>& variants) {
  for (const Difference& difference : find_differences(variants)) {
    if (!difference.key.starts_with("traffic.")) continue;
    std::vector<std::string> values;
    for (std::size_t i = 0; i < variants.size(); ++i)
      if (variants[i].is_saved)
        values.push_back(fmt::format("{} in {}", printable(to_json(difference.values[i])),
                                     printable(variants[i].name)));
    fail_usage(
        "the saved runs had different traffic: {} is {}. To run them all on the first one's, "
        "compare their resolved.yaml files",
        difference.key, fmt::join(values, " and "));
  }
}

/// Whether the traffic that `source` was written with means anything else than `variant`'s.
bool had_other_traffic(const Source& source, const Variant& variant) {
  if (!variant.scenario || !source.document.root.find_path("traffic")) return false;
  try {
    return traffic_of(config::resolved_document(config::read_scenario(source.document))) !=
           traffic_of(config::resolved_document(*variant.scenario));
  } catch (const Error&) {
    return true;  // all else has been read
  }
}

}  // namespace

std::vector<Difference> find_differences(const std::vector<Variant>& variants) {
  std::vector<Difference> keys;
  std::map<std::string, std::size_t> places;
  std::vector<std::size_t> compared;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const std::optional<config::Scenario>& scenario = variants[i].scenario;
    if (variants[i].failure || !scenario) continue;
    compared.push_back(i);
    std::vector<Value> leaves;
    add_leaves(config::resolved_document(*scenario), "", leaves);
    for (Value& leaf : leaves) {
      const auto [place, is_new] = places.emplace(leaf.key, keys.size());
      if (is_new) keys.push_back({leaf.key, std::vector<Value>(variants.size())});
      keys[place->second].values[i] = std::move(leaf);
    }
  }
  std::erase_if(keys, [&](const Difference& key) {
    const std::string first = to_json(key.values[compared.front()]);
    return std::ranges::all_of(compared,
                               [&](std::size_t i) { return to_json(key.values[i]) == first; });
  });
  std::ranges::stable_partition(keys, [&](const Difference& key) {
    return std::ranges::none_of(compared, [&](std::size_t i) { return key.values[i].is_null(); });
  });
  return keys;
}

Comparison read_variants(const CompareInputs& inputs) {
  if (inputs.sources.size() > kMaxVariants)
    fail_usage("at most {} configurations can be compared", kMaxVariants);
  std::vector<Source> sources = open_sources(inputs);
  if (sources.size() == 1) sources.front().name.clear();
  const std::vector<Combination> all = combinations(inputs.vary, sources.size());
  if (sources.size() * all.size() < 2)
    fail_usage("name two or more configurations or saved runs, or give --vary KEY=A,B");
  const Source& traffic = source_of_traffic(sources);
  Comparison comparison;
  for (const Source& source : sources) {
    for (const Combination& combination : all) {
      Variant& variant =
          comparison.variants.emplace_back(make_variant(source, traffic, combination));
      if (sources.size() == 1 && combination.size() == 1) variant.value = combination.front().text;
    }
    if (&source != &traffic && !source.saved &&
        had_other_traffic(source, make_variant(source, traffic, {})))
      comparison.warnings.push_back(fmt::format("{} has other traffic, and ran on that of {}.",
                                                printable(source.name), printable(traffic.name)));
  }
  if (traffic.saved) require_one_traffic(comparison.variants);
  return comparison;
}

}  // namespace servecast::study
