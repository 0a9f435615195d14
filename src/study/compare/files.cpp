#include "study/compare/files.h"

#include <fmt/format.h>

#include <utility>

#include "config/load.h"
#include "study/compare/verdict.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;

Value truth_or_null(std::optional<bool> truth) { return truth ? Value::of_bool(*truth) : Value{}; }

const char* status_of(const Variant& variant) {
  if (variant.failure) return "failed";
  return variant.is_saved ? "saved" : "simulated";
}

/// Each metric has the same three members in both files.
struct Figures {
  Value value;
  Value change;
  Value within_noise;
};

Figures figures_of(const Comparison& comparison, std::size_t variant, std::size_t metric) {
  const std::optional<Change> change =
      variant == comparison.baseline ? std::nullopt : comparison.change(variant, metric);
  return {number_or_null(comparison.variants[variant].figures[metric].value),
          number_or_null(change ? change->share : std::nullopt),
          change && comparison.seeds > 1 ? Value::of_bool(change->is_within_noise) : Value{}};
}

Value variant_json(const Comparison& comparison, std::size_t index) {
  const Variant& variant = comparison.variants[index];
  Value json = Value::map();
  json.set("name", Value::of_text(variant.name));
  json.set("status", Value::of_text(status_of(variant)));
  json.set("error", variant.failure ? Value::of_text(variant.failure->what()) : Value{});
  json.set("warnings", list_of(variant.warnings));
  json.set("value", variant.value.empty() ? Value{} : Value::of_text(variant.value));
  json.set("overloaded", Value::of_bool(variant.is_overloaded));
  json.set("slo_met", truth_or_null(variant.meets_limits));
  json.set("slo_misses", list_of(variant.misses));
  for (const char* part : {"metrics", "changes", "within_noise", "other_seeds"})
    json.set(part, Value::map());
  const std::span<const Metric> metrics = compared_metrics();
  for (std::size_t m = 0; m < metrics.size(); ++m) {
    const Figures figures = figures_of(comparison, index, m);
    const auto add = [&](std::string_view part, const Value& value) {
      if (!value.is_null()) json.find(part)->set(metrics[m].name, value);
    };
    add("metrics", figures.value);
    add("changes", figures.change);
    add("within_noise", figures.within_noise);
    Value samples = Value::list();
    for (const std::optional<double> sample : variant.figures[m].with_other_seeds)
      samples.items.push_back(number_or_null(sample));
    if (!samples.items.empty()) add("other_seeds", samples);
  }
  json.set("configuration", variant.scenario && !variant.failure
                                ? config::resolved_document(*variant.scenario)
                                : Value{});
  return json;
}

}  // namespace

std::string comparison_json(const Comparison& comparison, bool indented) {
  Value json = Value::map();
  json.set("format_version", Value::of_integer(kComparisonFormatVersion));
  json.set("verdict", Value::of_text(verdict(comparison)));
  json.set("baseline", Value::of_integer(comparison.baseline));
  json.set("seeds", Value::of_integer(comparison.seeds));
  json.set("reuse_ceiling", number_or_null(comparison.reuse_ceiling));
  json.set("gains_stop",
           comparison.gains_stop ? Value::of_integer(*comparison.gains_stop) : Value{});
  json.set("warnings", list_of(comparison.warnings));
  Value differences = Value::map();
  for (const Difference& difference : comparison.differences)
    differences.set(difference.key, Value::list()).items = difference.values;
  json.set("differences", std::move(differences));
  Value& variants = json.set("variants", Value::list());
  for (std::size_t i = 0; i < comparison.variants.size(); ++i)
    variants.items.push_back(variant_json(comparison, i));
  return to_json(json, indented) + '\n';
}

std::string comparison_csv(const Comparison& comparison) {
  std::vector<std::string> header = {"variant", "status", "error", "slo_met"};
  for (const Difference& difference : comparison.differences) header.push_back(difference.key);
  for (const Metric& metric : compared_metrics())
    for (const char* suffix : {"", "_change", "_within_noise"})
      header.push_back(fmt::format("{}{}", metric.name, suffix));
  std::string text = csv_row(list_of(header).items);
  for (std::size_t i = 0; i < comparison.variants.size(); ++i) {
    const Variant& variant = comparison.variants[i];
    std::vector<Value> row =
        list_of({variant.name, status_of(variant), variant.failure ? variant.failure->what() : ""})
            .items;
    row.push_back(truth_or_null(variant.meets_limits));
    for (const Difference& difference : comparison.differences) row.push_back(difference.values[i]);
    for (std::size_t m = 0; m < compared_metrics().size(); ++m) {
      const Figures figures = figures_of(comparison, i, m);
      row.insert(row.end(), {figures.value, figures.change, figures.within_noise});
    }
    text += csv_row(row);
  }
  return text;
}

void save(const Comparison& comparison, io::OutputFolder& folder) {
  folder.append("comparison.json", comparison_json(comparison, /*indented=*/true));
  folder.append("comparison.csv", comparison_csv(comparison));
  folder.publish();
}

}  // namespace servecast::study
