#include <fmt/format.h>

#include <initializer_list>
#include <set>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "report/figures.h"
#include "study/html/pages.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;
using report::html::Document;
using enum Value::Kind;

constexpr std::size_t kMostCandidates = 5000;
constexpr std::size_t kMostConfigurations = 200;

const Value& required(const Value& results, std::string_view path, Value::Kind kind) {
  const Value* value = results.find_path(path);
  if (value == nullptr || value->kind != kind)
    fail_usage("it is damaged, or not servecast's: it has no {}", path);
  return *value;
}

Value only(const Value& map, std::initializer_list<std::string_view> keys) {
  Value kept = Value::map();
  for (const std::string_view key : keys)
    if (const Value* value = map.find_path(key)) kept.set(key, *value);
  return kept;
}

/// A candidate or a load, with the metrics that the page shows.
Value row_of(const Value& run, std::initializer_list<std::string_view> keys) {
  Value row = only(run, keys);
  if (const Value* metrics = run.find("metrics"))
    row.set("metrics", only(*metrics, {"p99_ttft_ms", "p99_tpot_ms", "output_throughput_tok_s",
                                       "mean_output_token_throughput_per_user", "dollars_per_hour",
                                       "dollars_per_million_tokens"}));
  return row;
}

Document page_of(std::string_view kind, const Value& results) {
  Document page{.kind = kind, .subject = required(results, "model", kText).text};
  page.answer.headline(required(results, "verdict", kText).text);
  for (const Value& warning : required(results, "warnings", kList).items)
    page.answer.entry("Warning", warning.text, report::Page::Style::kAlert);
  page.answer.gap();
  for (const auto& [label, key] : {std::pair("Deployment", "layout"),
                                   std::pair("Traffic", "traffic"), std::pair("Timing", "timing")})
    if (const Value* text = results.find_path(key)) page.answer.entry(label, text->text);
  required(results, "slo", kList);
  return page;
}

std::set<std::string> first_ranked(const Value& results) {
  std::set<std::string> ids;
  for (const char* view : {"views.top_n", "views.pareto_front"})
    for (const Value& id : required(results, view, kList).items)
      if (ids.size() < kMostConfigurations) ids.insert(id.text);
  return ids;
}

}  // namespace

Document recommendation_page(const Value& results) {
  Document page = page_of("recommendation", results);
  required(results, "target", kText);
  const std::set<std::string> best = first_ranked(results);
  const std::vector<Value>& candidates = required(results, "candidates", kList).items;
  Value study = only(results, {"target", "score_label", "slo", "views"});
  std::vector<Value>& rows = study.set("candidates", Value::list()).items;
  for (const Value& candidate : candidates) {
    const bool is_best = best.contains(required(candidate, "candidate_id", kText).text);
    if (!is_best && rows.size() >= kMostCandidates) continue;
    Value& row = rows.emplace_back(
        row_of(candidate, {"candidate_id", "status", "reason", "layout", "mode", "used_gpus",
                           "score", "close", "slo_reached_ms", "objectives"}));
    if (const Value* configuration = candidate.find("prediction_config");
        configuration != nullptr && is_best)
      row.set("configuration", *configuration);
  }
  if (rows.size() < candidates.size())
    page.omissions.push_back(fmt::format(
        "{}, none among the best {}; recommendation.csv has them all.",
        report::counted(candidates.size() - rows.size(), "candidate"), kMostConfigurations));
  page.study = to_json(study);
  return page;
}

Document capacity_page(const Value& results) {
  Document page = page_of("capacity", results);
  required(results, "load_unit", kText);
  Value study = only(results, {"capacity", "load_unit", "slo"});
  std::vector<Value>& rows = study.set("points", Value::list()).items;
  for (const Value& point : required(results, "points", kList).items)
    rows.push_back(row_of(point, {"load", "holds", "reason", "slo_reached_ms"}));
  page.study = to_json(study);
  return page;
}

}  // namespace servecast::study
