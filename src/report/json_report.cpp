#include "report/json_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/json/sections.h"
#include "report/json_stream.h"
#include "report/request_rows.h"

namespace servecast::report {
namespace {

/// AISimulate nests the results of these two topologies, and its readers look there.
void add_nested_totals(Json& report, const Setup& setup) {
  if (!setup.splits_ffn && !setup.encoders) return;
  Json summary = report;
  summary.erase("per_request");
  report["metadata"] = {{"language_gpus", setup.language_gpus()},
                        {"total_gpus", setup.total_gpus()}};
  if (setup.encoders) report["metadata"]["encoder"] = summary["encoder"];
  report["summary"] = std::move(summary);
}

Json summary_with_rows(const Prediction& prediction, const JsonOptions& options) {
  Json json = summary_json(prediction);
  add_explanation(json, prediction);
  if (options.per_request) json["per_request"] = nullptr;  // `write` streams the rows in
  return json;
}

/// The report of `--stack dynamo`. A planner's part is lifted out of the summary.
Json nested_report(const Prediction& prediction, const JsonOptions& options, Json summary) {
  const auto ended = [](const RequestRecord& request) { return request.end != kNever; };
  Json report;
  report["planner"] = summary.value("planner", Json());
  summary.erase("planner");
  summary.erase("per_request");
  report["summary"] = std::move(summary);
  report["per_request"] = nullptr;
  report["coverage"] = {
      {"capture_per_request", options.per_request},
      {"capture_planner_details", !report["planner"].is_null()},
      {"per_request_records",
       options.per_request ? std::ranges::count_if(prediction.record.requests, ended) : 0}};
  return report;
}

/// The rows of a long run would take gigabytes as a document, so they are streamed into the
/// places that `summary_with_rows` kept for them.
void write(const Json& document, const Prediction& prediction, const JsonOptions& options,
           bool indented, const Sink& sink) {
  const std::string text =
      document.dump(indented ? 2 : -1, ' ', false, Json::error_handler_t::replace) + '\n';
  constexpr std::string_view kKey = R"("per_request":)";
  constexpr std::string_view kNull = "null";
  std::string_view rest = text;
  for (auto key = rest.find(kKey); options.per_request && key != std::string_view::npos;
       key = rest.find(kKey)) {
    const std::size_t value = rest.find(kNull, key);
    sink(rest.substr(0, value));
    std::optional<std::size_t> indent;
    if (indented) indent = key - rest.rfind('\n', key) - 1;
    JsonStream rows(sink, indent);
    write_request_list(prediction, rows);
    rows.flush();
    rest.remove_prefix(value + kNull.size());
  }
  sink(rest);
}

}  // namespace

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void write_report(const Prediction& prediction, const JsonOptions& options, const Sink& sink) {
  Json report = summary_with_rows(prediction, options);
  Json details;
  if (options.details.any()) details = details_json(prediction, options.details, report);
  if (report.contains("planner")) add_planner_history(report["planner"], prediction);
  if (options.nested) {
    report = nested_report(prediction, options, std::move(report));
  } else {
    add_nested_totals(report, prediction.setup);
  }
  if (options.details.any()) {
    report["details"] = std::move(details);
    report["memory_diagnostics"] = memory_diagnostics(prediction.setup);
    report["performance_diagnostics"] = performance_diagnostics(prediction);
  }
  if (prediction.telemetry) report["telemetry"] = Json::parse(manifest_json(*prediction.telemetry));
  report["format_version"] = kPredictionFormatVersion;
  report["power_diagnostics"] = power_diagnostics(prediction);
  write(report, prediction, options, true, sink);
}

void write_summary_line(const Prediction& prediction, const JsonOptions& options,
                        const Sink& sink) {
  Json summary = summary_with_rows(prediction, options);
  if (!options.details.any() && !options.power_diagnostics) {
    write(summary, prediction, options, false, sink);
    return;
  }
  Json line;
  if (options.details.any()) line["details"] = details_json(prediction, options.details, summary);
  if (options.power_diagnostics) line["power_diagnostics"] = power_diagnostics(prediction);
  line["summary"] = std::move(summary);
  write(line, prediction, options, false, sink);
}

}  // namespace servecast::report
