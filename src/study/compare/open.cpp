#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/load.h"
#include "io/text_file.h"
#include "study/compare/compare.h"
#include "study/compare/files.h"
#include "study/saved_run.h"

namespace servecast::study {
namespace {

using config::Value;

std::string file_in(const std::string& folder) {
  return std::filesystem::path(io::expand_home(folder)) / "comparison.json";
}

/// Null where there is none, so that a missing part reads as an empty one.
const Value& member(const Value& map, std::string_view name) {
  static const Value none;
  const Value* found = map.find(name);
  return found ? *found : none;
}

std::vector<std::string> texts_of(const Value& list) {
  std::vector<std::string> texts;
  texts.reserve(list.items.size());
  for (const Value& item : list.items) texts.push_back(item.text);
  return texts;
}

Variant read_variant(const Value& json, const std::string& path) {
  Variant variant{.name = member(json, "name").text,
                  .value = member(json, "value").text,
                  .is_saved = member(json, "status").text == "saved",
                  .warnings = texts_of(member(json, "warnings")),
                  .is_overloaded = member(json, "overloaded").as_bool() == true,
                  .meets_limits = member(json, "slo_met").as_bool(),
                  .misses = texts_of(member(json, "slo_misses"))};
  for (const Metric& metric : compared_metrics()) {
    Figure& figure = variant.figures.emplace_back();
    figure.value = member(member(json, "metrics"), metric.name).as_number();
    for (const Value& sample : member(member(json, "other_seeds"), metric.name).items)
      figure.with_other_seeds.push_back(sample.as_number());
  }
  if (const Value& error = member(json, "error"); !error.is_null()) {
    variant.failure = Error(Error::Kind::kRun, error.text);
    return variant;
  }
  const Value& configuration = member(json, "configuration");
  if (!configuration.is_map() || member(json, "metrics").items.empty())
    fail_usage("{} is damaged: a variant lacks its configuration or its metrics", printable(path));
  try {
    variant.scenario = config::read_scenario({configuration});
  } catch (const Error& error) {
    fail_usage("{} is damaged, or of a newer release: {}", printable(path), error.what());
  }
  return variant;
}

}  // namespace

bool holds_comparison(const std::string& folder) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(file_in(folder), unreadable);
}

Comparison open_comparison(const std::string& folder, const Progress& progress) {
  const std::string path = file_in(folder);
  const Value json = read_saved_json(path, kComparisonFormatVersion);
  const std::vector<Value>& variants = member(json, "variants").items;
  const auto place_of = [&](std::string_view name) -> std::optional<std::size_t> {
    const std::int64_t place = member(json, name).as_integer().value_or(-1);
    if (place < 0 || place >= std::ssize(variants)) return std::nullopt;
    return place;
  };
  const std::optional<std::size_t> baseline = place_of("baseline");
  if (!baseline || variants.size() > kMaxVariants)
    fail_usage("{} is damaged, or not servecast's: its baseline is none of its variants",
               printable(path));

  Comparison comparison{.variants = {},
                        .baseline = *baseline,
                        .seeds = static_cast<int>(std::clamp<std::int64_t>(
                            member(json, "seeds").as_integer().value_or(1), 1, INT32_MAX)),
                        .reuse_ceiling = member(json, "reuse_ceiling").as_number(),
                        .gains_stop = place_of("gains_stop"),
                        .warnings = texts_of(member(json, "warnings"))};
  for (const Value& variant : variants) comparison.variants.push_back(read_variant(variant, path));
  for (const Value& difference : member(json, "differences").items) {
    if (difference.items.size() != variants.size())
      fail_usage("{} is damaged: {} lacks a value for each variant", printable(path),
                 printable(difference.key));
    comparison.differences.push_back({difference.key, difference.items});
  }
  Planner planner;
  for (Variant& variant : comparison.variants) plan_again(variant, planner, progress);
  return comparison;
}

}  // namespace servecast::study
