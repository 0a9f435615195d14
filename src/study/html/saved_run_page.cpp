#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/load.h"
#include "io/text_file.h"
#include "report/figures.h"
#include "report/html/charts.h"
#include "study/html/pages.h"
#include "study/html/repeat.h"
#include "study/predict.h"
#include "study/runs/planner.h"
#include "study/saved_run.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

namespace fs = std::filesystem;
using config::Value;
using report::Page;
using report::html::Charts;
using report::html::Document;
using report::html::Requests;

std::optional<double> number_at(const Value& map, std::string_view path) {
  const Value* value = map.find_path(path);
  return value ? value->as_number() : std::nullopt;
}

/// Whatever stops `work`, short of Ctrl-C.
std::optional<std::string> failure_of(const auto& work) try {
  work();
  return std::nullopt;
} catch (const Error& error) {
  if (error.kind() == Error::Kind::kInterrupted) throw;
  return error.what();
}

/// Throws unless the run gives its saved figures again.
Document repeated_page(const SavedRun& run, const Progress& progress) {
  config::Scenario scenario = config::load_scenario({.file = run.configuration});
  for (const std::string& path : scenario.traffic.source.paths)
    if (std::error_code missing; fs::is_other(path, missing))
      fail_run("its trace came from a pipe, {}", printable(path));
  Planner planner;
  const Plan plan = planner.plan(scenario, progress);
  const report::Prediction prediction =
      predict(scenario, plan, planner,
              {.progress = progress, .explain = run.summary.find_path("explanation") != nullptr});
  if (const std::optional<std::string> change = disagreement(run.summary, summary_of(prediction)))
    fail_run("{}, so its trace or servecast has changed", *change);
  return prediction_page(scenario, plan, planner, prediction, progress);
}

void write_saved_answer(const Value& summary, Page& page) {
  const auto span_of = [&](const std::string& key) {
    const std::optional<double> ms = number_at(summary, key);
    return ms ? report::time_span(*ms) : "-";
  };
  const std::optional<double> rate = number_at(summary, "request_throughput_rps");
  if (rate) {
    page.headline(fmt::format("Completed {} requests/s: p99 TTFT {}, p99 TPOT {}.",
                              report::rounded(*rate), span_of("p99_ttft_ms"),
                              span_of("p99_tpot_ms")));
  } else {
    page.headline("No request completed, so there are no latencies.", Page::Style::kAlert);
  }
  if (const Value* warnings = summary.find("warnings"))
    for (const Value& warning : warnings->items)
      page.entry("Warning", warning.text, Page::Style::kAlert);
  if (!rate) return;
  page.gap();
  const std::vector<std::string> statistics = {"mean", "median", "p90", "p99", "max"};
  page.row("", statistics, "", Page::Style::kFaint);
  for (const auto& [label, metric] :
       {std::pair("TTFT", "ttft"), std::pair("TPOT", "tpot"), std::pair("ITL", "itl"),
        std::pair("End to end", "e2e_latency")}) {
    std::vector<std::string> cells;
    cells.reserve(statistics.size());
    for (const std::string& statistic : statistics)
      cells.push_back(span_of(fmt::format("{}_{}_ms", statistic, metric)));
    page.row(label, cells);
  }
}

void check_against(const Value& summary, const Requests& requests, const std::string& path) {
  double completed = 0;
  double output_tokens = 0;
  double longest_ms = 0;
  for (const report::html::Request& request : requests.measured) {
    if (!request.completed()) continue;
    ++completed;
    output_tokens += request.output;
    if (request.has_latency()) longest_ms = std::max(longest_ms, request.e2e_ms());
  }
  if (completed != number_at(summary, "completed_requests") ||
      output_tokens != number_at(summary, "total_output_tokens") ||
      std::abs(longest_ms - number_at(summary, "max_e2e_latency_ms").value_or(0)) > 1e-3)
    fail_run("{} does not hold the requests that prediction.json counts", printable(path));
}

/// Adds to `omissions` what the folder lacks.
std::string saved_charts(const fs::path& folder, const Value& summary,
                         std::vector<std::string>& omissions, const Progress& progress) {
  const Value* telemetry = summary.find_path("telemetry");
  const std::string path = folder / (telemetry ? "telemetry-requests.jsonl" : "requests.jsonl");
  if (std::error_code missing; telemetry == nullptr && !fs::exists(path, missing))
    fail_run("it was saved without --capture-telemetry or --capture-per-request");
  Requests requests = report::html::read_requests(path, progress);
  check_against(summary, requests, path);
  if (telemetry == nullptr) {
    omissions.emplace_back(
        "Queues, caches and workers over time, as it was saved without --capture-telemetry.");
    return Charts(std::move(requests)).phases_json(report::html::kMostTimelineRequests);
  }

  if (const Value* phases = telemetry->find("phase_boundaries"))
    for (const Value& phase : phases->items)
      requests.end_ms = std::max(requests.end_ms, number_at(phase, "end_ms").value_or(0));
  requests.barrier_ms = number_at(*telemetry, "profile_start_ms").value_or(requests.end_ms);
  requests.cutoff_ms = number_at(summary, "agentic_profile.admission_cutoff_ms");
  Charts charts(std::move(requests));
  const auto read = [&](Charts::Stream stream, const std::string& name) {
    const double rows = number_at(*telemetry, "record_counts." + name).value_or(0);
    const auto failure = failure_of(
        [&] { charts.read(stream, folder / ("telemetry-" + name + ".jsonl"), rows, progress); });
    if (failure) omissions.push_back(fmt::format("Charts of its {}: {}.", name, *failure));
  };
  read(Charts::Stream::kSamples, "samples");
  read(Charts::Stream::kLifecycle, "lifecycle");
  return charts.phases_json(report::html::kMostTimelineRequests);
}

}  // namespace

Document saved_run_page(const std::string& folder, const Progress& progress) {
  const SavedRun run = open_saved_run(folder);
  Document page{.kind = "prediction", .subject = folder};
  const auto why_not = failure_of([&] { page = repeated_page(run, progress); });
  if (!why_not) return page;

  write_saved_answer(run.summary, page.answer);
  const Value* explanation = run.summary.find_path("explanation");
  if (explanation) page.study = to_json(*explanation);
  page.omissions.push_back(
      fmt::format("{} that only a repeat of the run can give; it cannot be repeated: {}.",
                  explanation ? "All" : "The diagnosis, and all else", *why_not));
  report::html::Run shown{.summary = figures_json(run.summary),
                          .configuration = io::read_text_file(run.configuration)};
  const auto failure = failure_of([&] {
    shown.phases = saved_charts(io::expand_home(folder), run.summary, page.omissions, progress);
  });
  if (failure) page.omissions.push_back(fmt::format("Charts and requests: {}.", *failure));
  page.runs.push_back(report::html::run_json(shown));
  return page;
}

}  // namespace servecast::study
