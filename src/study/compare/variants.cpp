#include "study/compare/variants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/spelling.h"
#include "config/known_keys.h"
#include "study/compare/vary.h"
#include "study/saved_run.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;

struct Source {
  std::string name;
  config::Inputs inputs;
  config::Document document{};   // before `--vary`
  std::optional<Value> saved{};  // the summary of a run that need not be repeated

  config::Document with(const Combination& combination) const {
    return combination.empty() ? document : load_with(inputs, combination);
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

/// With `--vary`, keys that do not apply to it are left out and added to `idle`.
Variant make_variant(const Source& source, const Source& traffic, const Combination& combination,
                     std::vector<config::IdleKey>& idle) {
  Variant variant{.name = source.name, .is_saved = source.saved.has_value()};
  for (const Varied& setting : combination)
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
    config::require_known_keys(document.root);
    variant.scenario = combination.empty() ? config::read_scenario(std::move(document))
                                           : config::read_candidate(std::move(document), idle);
  } catch (const Error& error) {
    if (source.saved) throw;
    variant.failure = error;
  }
  if (source.saved) variant.summary = *source.saved;
  return variant;
}

/// A key that applies to some of them is meant for those; one that applies to none is a mistake.
void settle_idle_keys(std::vector<Variant>& variants,
                      const std::vector<std::vector<config::IdleKey>>& idle) {
  const auto is_used = [&](const std::string& key) {
    return std::ranges::any_of(variants, [&](const Variant& variant) {
      return variant.scenario && variant.scenario->written.find_path(key) != nullptr;
    });
  };
  for (std::size_t i = 0; i < variants.size(); ++i) {
    std::optional<config::Scenario>& scenario = variants[i].scenario;
    for (const auto& [key, complaint] : idle[i]) {
      if (complaint.empty() || !scenario) continue;
      if (is_used(key)) {
        scenario->warnings.push_back(
            fmt::format("It ran without {}, which does not apply to it.", key));
      } else {
        variants[i].failure = Error(Error::Kind::kUsage, complaint);
      }
    }
  }
  for (Variant& variant : variants)
    if (variant.failure) variant.scenario.reset();
}

std::vector<Variant> make_variants(const Source& source, const Source& traffic,
                                   const std::vector<Combination>& all) {
  require_not_undone(all, source.inputs);
  std::vector<Variant> variants;
  variants.reserve(all.size());
  std::vector<std::vector<config::IdleKey>> idle(all.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    variants.push_back(make_variant(source, traffic, all[i], idle[i]));
  settle_idle_keys(variants, idle);
  return variants;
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
    fail_usage("{}name two or more configurations or saved runs, or give --vary KEY=A,B",
               inputs.vary.empty() ? "" : "--vary has only one value: ");
  const Source& traffic = source_of_traffic(sources);
  Comparison comparison;
  for (const Source& source : sources) {
    std::ranges::move(make_variants(source, traffic, all), std::back_inserter(comparison.variants));
    if (&source != &traffic && !source.saved &&
        had_other_traffic(source, make_variants(source, traffic, {Combination{}}).front()))
      comparison.warnings.push_back(fmt::format("{} has other traffic, and ran on that of {}.",
                                                printable(source.name), printable(traffic.name)));
  }
  if (sources.size() == 1 && inputs.vary.size() == 1)
    for (std::size_t i = 0; i < all.size(); ++i) comparison.variants[i].value = all[i].front().text;
  if (traffic.saved) require_one_traffic(comparison.variants);
  return comparison;
}

}  // namespace servecast::study
