#include <algorithm>
#include <filesystem>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/router_traces.h"
#include "cli/terminal.h"
#include "io/output_folder.h"
#include "report/answer.h"
#include "report/findings.h"
#include "report/json_report.h"
#include "study/predict.h"
#include "study/save.h"

namespace servecast::cli {
namespace {

constexpr const char* kPredictExamples = R"(Examples:
  servecast predict --model Qwen/Qwen3-32B --hardware h200 --isl 2000 --osl 300 --rate 4
  servecast predict --model Qwen/Qwen3-32B --hardware h200 --tp 2 --replicas 8 --trace chat.jsonl
  servecast predict -c deployment.yaml --set traffic.load.concurrency=64 --output-dir run)";

struct PredictArguments {
  config::Inputs inputs;
  Outputs outputs;
  bool explain = false;
  bool online = false;
  bool capture_per_request = false;
  bool capture_kv_events = false;
  bool capture_telemetry = false;
  double sample_interval_ms = study::kDefaultSampleIntervalMs;
  bool export_trace = false;
  std::vector<std::string> details;  // names of sections, or `all`
  std::size_t most_operators = report::AnswerOptions().most_operators;
  bool power_diagnostics = false;
  bool nested = false;
};

report::JsonOptions json_options(const PredictArguments& arguments) {
  const auto wanted = [&](std::string_view section) {
    return std::ranges::any_of(arguments.details, [&](const std::string& name) {
      return name == section || name == "all";
    });
  };
  return {.per_request = arguments.capture_per_request,
          .details = {.summary = wanted("summary"),
                      .memory = wanted("memory"),
                      .time = wanted("time"),
                      .energy = wanted("energy"),
                      .source = wanted("source")},
          .power_diagnostics = arguments.power_diagnostics,
          .nested = arguments.nested};
}

void print_json(const report::Prediction& prediction, const report::JsonOptions& options) {
  for (const std::string& note : prediction.setup.notes) print_message("note: " + note + "\n");
  for (const std::string& warning : report::warnings(prediction))
    print_message("warning: " + warning + "\n");
  report::write_summary_line(prediction, options, print_answer);
}

void print_table(const report::Prediction& prediction, const report::JsonOptions& options,
                 std::size_t most_operators) {
  report::Details details = options.details;
  details.energy |= options.power_diagnostics;
  print_answer(report::answer(
      prediction, {.details = details, .most_operators = most_operators, .color = wants_color()}));
}

void print_saved(const io::OutputFolder& folder) {
  const std::string report = std::filesystem::path(folder.path()) / "prediction.json";
  print_answer("\nSaved full report to: " + printable(report) + "\n");
}

study::Captures captures(const PredictArguments& arguments, std::optional<io::OutputFolder>& folder,
                         std::optional<RouterTraceFile>& router_traces) {
  const auto file = [&](bool wanted, std::string_view flag, std::string_view name) {
    if (!wanted) return report::Sink{};
    if (!folder) fail_usage("{} has nowhere to write; add --output-dir", flag);
    return study::result_file(*folder, name);
  };
  const auto telemetry = [&](std::string_view name) {
    return file(arguments.capture_telemetry || arguments.outputs.html, "--capture-telemetry", name);
  };
  return {.samples = telemetry(report::kTelemetrySamplesFile),
          .requests = telemetry(report::kTelemetryRequestsFile),
          .lifecycle = telemetry(report::kTelemetryLifecycleFile),
          .sample_interval_ms = arguments.sample_interval_ms,
          .trace = file(arguments.export_trace, "--export-trace", "trace.json"),
          .kv_events = file(arguments.capture_kv_events, "--capture-kv-events", "kv-events.jsonl"),
          .router_traces = router_traces ? report::Sink([&](std::string_view text) {
            router_traces->write(text);
          })
                                         : report::Sink{}};
}

/// If no request completes it writes and prints its results, then throws.
void predict(const PredictArguments& arguments) {
  config::Scenario scenario = config::load_scenario(arguments.inputs);
  std::optional<io::OutputFolder> folder =
      arguments.outputs.open_folder(arguments.inputs.file.has_value());
  if (arguments.capture_per_request && !folder && !arguments.outputs.json)
    fail_usage("--capture-per-request has nowhere to write; add --output-dir or --format json");
  const report::JsonOptions options = json_options(arguments);
  std::optional<RouterTraceFile> router_traces;
  if (scenario.router.thompson_nat.traces_enabled)
    router_traces.emplace(scenario, folder, arguments.outputs.overwrite);

  const report::Prediction prediction = [&] {
    ProgressBar bar;
    report::Sink html;
    if (folder && arguments.outputs.html) html = study::result_file(*folder, "report.html");
    return study::predict(scenario, {.progress = bar.callback(),
                                     .captures = captures(arguments, folder, router_traces),
                                     .explain = arguments.explain,
                                     .online = arguments.online,
                                     .html = html});
  }();

  if (router_traces) router_traces->finish();
  if (folder) study::save(scenario, prediction, options, *folder);
  if (arguments.outputs.json) {
    print_json(prediction, options);
  } else {
    print_table(prediction, options, arguments.most_operators);
    if (folder) print_saved(*folder);
    if (folder) print_page_path(arguments.outputs, *folder);
  }
  if (!prediction.valid()) fail_run("{}", report::why_invalid(prediction));
}

void add_results(Command& command, PredictArguments& arguments) {
  command.group("Results");
  add_folder(command, arguments.outputs);
  add_format(command, arguments.outputs.json);
  command.flag("--explain", "Say why the slowest requests are slow, and simulate remedies",
               [&] { arguments.explain = true; });
  command.flag("--capture-per-request", "Also write requests.jsonl, a row for each request",
               [&] { arguments.capture_per_request = true; });
  command.flag("--capture-kv-events",
               "Also write kv-events.jsonl: the blocks that caches store and remove",
               [&] { arguments.capture_kv_events = true; });
  command.flag("--capture-telemetry",
               "Also write telemetry-*.jsonl: requests, and samples over time",
               [&] { arguments.capture_telemetry = true; });
  command.option("--telemetry-sample-interval-ms", "MS",
                 "Capture telemetry with this time between samples (default 1000)",
                 [&](const std::string& text) {
                   arguments.capture_telemetry = true;
                   arguments.sample_interval_ms =
                       number_of("--telemetry-sample-interval-ms", text,
                                 study::kLeastSampleIntervalMs, kMaxRunMs);
                 });
  add_export_html(command, arguments.outputs);
  command.flag("--export-trace", "Also write trace.json, a timeline to open in Perfetto",
               [&] { arguments.export_trace = true; });
  command.choice(
      "--detail", "SECTIONS", "More sections: summary,memory,time,energy,source or all",
      {"summary", "memory", "time", "energy", "source", "all"},
      [&](const std::string& name) { arguments.details.push_back(name); }, /*list=*/true);
}

void add_aisimulate_options(Command& command, PredictArguments& arguments) {
  command.group("For scripts written for AISimulate");
  command.choice("--stack", "NAME", "engine, or dynamo, which nests prediction.json",
                 {"engine", "dynamo"},
                 [&](const std::string& name) { arguments.nested = name == "dynamo"; });
  command.choice("--diagnostics", "KIND", "power: the older form of --detail energy", {"power"},
                 [&](const std::string&) { arguments.power_diagnostics = true; });
  command.option("--detail-top-n,--diagnostics-top-n", "N",
                 "Print only the N longest operators of each phase", [&](const std::string& text) {
                   arguments.most_operators = integer_of("--detail-top-n", text, 1, INT32_MAX);
                 });
  command.flag("--online", "Pace the run by the wall clock; the results are the same",
               [&] { arguments.online = true; });
}

}  // namespace

void define_predict(Command& command) {
  const auto arguments = std::make_shared<PredictArguments>();
  command.examples(kPredictExamples);
  add_inputs(command, arguments->inputs);
  add_results(command, *arguments);
  add_aisimulate_options(command, *arguments);
  command.on_run([arguments] { predict(*arguments); });
}

}  // namespace servecast::cli
