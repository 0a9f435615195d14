#include "study/calibrate/replica.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>
#include <span>
#include <utility>

#include "base/spelling.h"
#include "config/field.h"
#include "config/yaml.h"
#include "report/figures.h"
#include "study/calibrate/apply.h"
#include "study/runs/planner.h"
#include "study/simulate.h"
#include "study/traffic.h"

namespace servecast::study {
namespace {

using config::Value;
using Requests = std::span<const MeasuredRequest>;

constexpr std::size_t kLeastRequestsInPoint = 3;

void set_key(Value& root, std::string_view key, std::string_view yaml) {
  std::vector<std::string> warnings;
  root.set_path(key, config::parse_yaml(yaml, {}, warnings));
}

double configured(const Value& root, std::string_view key) {
  const Value* value = root.find_path(key);
  return value ? value->as_number().value_or(0) : 0;
}

/// What the results leave out, the configuration must say.
void complete(RunSummary& run, const Value& root) {
  if (run.input.mean == 0) run.input.mean = configured(root, "traffic.source.input_tokens");
  if (run.output.mean == 0) run.output.mean = configured(root, "traffic.source.output_tokens");
  if (run.input.mean == 0 || run.output.mean == 0)
    fail_run("its lengths are unknown; add the columns isl and osl, or give --isl and --osl");
  if (run.concurrency == 0 && run.requests_per_second == 0) {
    run.concurrency = std::llround(configured(root, "traffic.load.concurrency"));
    run.requests_per_second = configured(root, "traffic.load.requests_per_second");
  }
  if (run.concurrency == 0 && run.requests_per_second == 0)
    fail_run("its load is unknown; add a column concurrency or rate, or give such a flag");
  // Of a rate and a cap, only one binds.
  const double seconds = (run.latency.ttft_ms + run.latency.tpot_ms * run.output.mean) / 1000;
  if (run.concurrency > 0 && run.requests_per_second * seconds >= run.concurrency)
    run.requests_per_second = 0;
}

/// Uniform while that leaves no length near 0, and with a long tail beyond.
std::string lengths_yaml(std::string_view side, const MeasuredLengths& lengths) {
  const std::int64_t mean = std::max<std::int64_t>(std::llround(lengths.mean), 1);
  const std::int64_t reach = std::llround(lengths.stddev * std::numbers::sqrt3);
  if (reach == 0) return fmt::format("{}_tokens: {}", side, mean);
  if (4 * reach <= 3 * mean)
    return fmt::format("{}_distribution: {{type: uniform, min: {}, max: {}}}", side, mean - reach,
                       mean + reach);
  return fmt::format(
      "{0}_tokens: {1}, {0}_distribution: {{type: lognormal, stddev: {2}, max: {3}}}", side, mean,
      lengths.stddev, mean + 3 * reach);
}

std::string load_yaml(const RunSummary& run) {
  if (run.requests_per_second == 0)
    return fmt::format("type: concurrency, concurrency: {}", run.concurrency);
  const std::string rate = fmt::format("requests_per_second: {:f}", run.requests_per_second);
  if (run.gap_cv == 0) return "type: constant_rate, " + rate;
  return run.gap_cv == 1 ? "type: poisson, " + rate
                         : fmt::format("type: gamma, cv: {:f}, {}", run.gap_cv, rate);
}

std::string summary_traffic(const RunSummary& run) {
  // A closed-loop benchmark usually sends ten requests for each client.
  const std::int64_t usual = run.requests_per_second == 0 ? 10 * run.concurrency : 1000;
  return fmt::format(
      "{{source: {{type: synthetic, {}, {}}}, load: {{{}}}, stop: {{requests: {}}}}}",
      lengths_yaml("input", run.input), lengths_yaml("output", run.output), load_yaml(run),
      run.requests > 0 ? run.requests : usual);
}

/// The number of clients, if they started together and most requests were sent as another ended;
/// else 0. Such a log is replayed as a closed loop, as its times follow from the server's speed.
std::size_t clients_of(Requests requests) {
  std::vector<double> ends;
  for (const MeasuredRequest& request : requests) ends.push_back(request.end_ms());
  std::ranges::sort(ends);
  const auto clients = static_cast<std::size_t>(
      std::ranges::lower_bound(requests, ends.front() - 1e-3, {}, &MeasuredRequest::arrival_ms) -
      requests.begin());
  const double opening_ms = ends.front() - requests.front().arrival_ms;
  if (clients == 0 ||
      requests[clients - 1].arrival_ms - requests.front().arrival_ms > opening_ms / 2)
    return 0;
  std::size_t at_once = 0;
  for (std::size_t i = clients; i < requests.size(); ++i) {
    const double slack_ms = 0.05 * (requests[i].end_ms() - requests[i].arrival_ms);
    at_once += std::abs(requests[i].arrival_ms - ends[i - clients]) <= slack_ms ? 1 : 0;
  }
  return at_once > clients && 5 * at_once >= 4 * (requests.size() - clients) ? clients : 0;
}

std::string log_traffic(const MeasuredRun& run) {
  const std::size_t clients = clients_of(run.requests);
  return fmt::format(
      "{{source: {{type: trace, format: mooncake, paths: [measured], block_size: {}}}, load: "
      "{{{}}}}}",
      run.block_size > 0 ? run.block_size : 512,
      clients > 0 ? fmt::format("type: concurrency, concurrency: {}", clients)
                  : "type: trace_timestamps");
}

std::string trace_rows(Requests requests) {
  std::string rows;
  for (const MeasuredRequest& request : requests) {
    rows += fmt::format(R"({{"timestamp":{:.4f},"input_length":{},"output_length":{})",
                        request.arrival_ms - requests.front().arrival_ms, request.input_tokens,
                        request.output_tokens);
    if (!request.block_ids.empty())
      rows += fmt::format(R"(,"hash_ids":[{}])", fmt::join(request.block_ids, ","));
    rows += "}\n";
  }
  return rows;
}

/// A log may be cut from a longer run, whose later requests slowed those still decoding. None of
/// them was admitted before the log's last first token, so what had ended by then is sound.
void forget_late_decodes(std::vector<MeasuredRequest>& requests) {
  const double horizon_ms =
      std::ranges::max(requests, {}, &MeasuredRequest::first_token_ms).first_token_ms();
  const auto is_sound = [&](const MeasuredRequest& request) {
    return request.end_ms() <= horizon_ms;
  };
  if (std::cmp_less(std::ranges::count_if(requests, is_sound), kLeastRequestsInPoint)) return;
  for (MeasuredRequest& request : requests)
    if (!is_sound(request)) request.latency.tpot_ms = 0;
}

config::Scenario scenario_of(MeasuredRun& run, config::Document document) {
  Value& root = document.root;
  const bool is_log = !run.requests.empty();
  if (!is_log) complete(run.summary, root);
  const Value written = root;
  set_key(root, "traffic", is_log ? log_traffic(run) : summary_traffic(run.summary));
  // Results do not show these.
  if (const Value* images = written.find_path("traffic.source.images"))
    root.set_path("traffic.source.images", *images);
  if (const Value* prefix = written.find_path("traffic.source.cached_prefix_tokens");
      prefix && !is_log)
    root.set_path("traffic.source.cached_prefix_tokens", *prefix);
  for (const auto& [key, yaml] : run.settings) {
    if (!key.starts_with(config::kRolePrefix)) {
      set_key(root, key, yaml);
      continue;
    }
    for (const config::Role role : config::roles_of(root))
      set_key(root, config::Worker{.role = role}.key(key.substr(config::kRolePrefix.size())), yaml);
  }
  document.traffic_is_whole = false;
  return config::read_scenario(std::move(document));
}

/// The server did hold these requests, whatever the configuration says.
void make_room(config::Scenario& scenario, std::int64_t longest, model::Remarks& remarks) {
  std::optional<Tokens>& limit = scenario.engine.context_length;
  if (!limit || *limit > longest) return;
  if (*limit < longest)
    remarks.warnings.emplace_back(
        "Some measured requests are longer than engine.context_length, which was raised for them.");
  limit = static_cast<Tokens>(longest + 1);
}

std::string name_of(const RunSummary& run) {
  return fmt::format("{:.0f} in, {:.0f} out, {}", run.input.mean, run.output.mean,
                     run.requests_per_second > 0
                         ? fmt::format("{:g} a second", run.requests_per_second)
                         : fmt::format("{} at a time", run.concurrency));
}

/// A mean that passes over what was not measured.
struct KnownMean {
  double sum = 0;
  double count = 0;

  void add(double value, double measured) {
    if (measured == 0) return;
    sum += value;
    ++count;
  }
  double get() const { return count > 0 ? sum / count : 0; }
};

}  // namespace

Replica::Replica(MeasuredRun run, const config::Document& document, std::size_t stretches,
                 model::Remarks& remarks)
    : run_(std::move(run)) {
  config::Scenario scenario = scenario_of(run_, document);
  const bool is_log = !run_.requests.empty();
  Planner planner(is_log ? std::optional(trace_rows(run_.requests)) : std::nullopt);
  make_room(scenario, longest_request(scenario.traffic, planner.trace(scenario)), remarks);
  plan_ = planner.plan(scenario);
  engine_ = scenario.engine;
  if (run_.timed_in_engine) plan_.front_end = {};
  for (MeasuredRequest& request : run_.requests) request.block_ids = {};
  std::ranges::copy(plan_.setup.notes, std::back_inserter(remarks.notes));
  std::ranges::copy(scenario.warnings, std::back_inserter(remarks.warnings));
  if (is_log) {
    cut_log(stretches);
    return;
  }
  const RunSummary& summary = run_.summary;
  points_.push_back({.name = name_of(summary),
                     .exposure = {.input_tokens = summary.input.mean + plan_.image_tokens},
                     .has_medians = summary.has_medians,
                     .measured = summary.latency});
  if (summary.output.mean < 2) points_.back().measured.tpot_ms = 0;
}

void Replica::cut_log(std::size_t stretches) {
  forget_late_decodes(run_.requests);
  const std::size_t count = run_.requests.size();
  points_.resize(std::clamp<std::size_t>(count / kLeastRequestsInPoint, 1, stretches));
  const std::filesystem::path path = run_.place;
  // AIPerf gives every log the same name.
  const std::string name =
      printable((path.filename().string().starts_with("profile_export") && path.has_parent_path()
                     ? path.parent_path()
                     : path)
                    .filename()
                    .string());
  for (std::size_t point = 0; point < points_.size(); ++point) {
    const std::size_t first = first_of(point, count);
    const std::size_t last = first_of(point + 1, count);
    KnownMean ttft;
    KnownMean tpot;
    double input = 0;
    for (const MeasuredRequest& request : Requests(run_.requests).subspan(first, last - first)) {
      input += request.input_tokens + plan_.image_tokens;
      ttft.add(request.latency.ttft_ms, request.latency.ttft_ms);
      tpot.add(request.latency.tpot_ms, request.latency.tpot_ms);
    }
    points_[point] = {
        .name = points_.size() == 1 ? name : fmt::format("{}, {}-{}", name, first + 1, last),
        .exposure = {.input_tokens = input / (last - first)},
        .measured = {ttft.get(), tpot.get()}};
  }
}

report::Prediction Replica::run(const timing::Corrections& corrections,
                                const Progress& progress) const {
  Plan corrected = plan_;
  correct(engine_, corrections, corrected);
  corrected.front_end = {};
  report::Prediction prediction = simulate(corrected, {.progress = progress});
  const report::Summary& summary = prediction.summary;
  if (summary.completed < summary.requests)
    fail_run(
        "{}: the configuration serves only {} of this run's {}; predict with its lengths says why",
        printable(run_.place), summary.completed, report::counted(summary.requests, "request"));
  return prediction;
}

std::vector<Latency> Replica::latencies(const timing::Corrections& corrections,
                                        const Progress& progress) const {
  const report::Prediction prediction = run(corrections, progress);
  if (run_.requests.empty()) {
    const auto average = [&](const Distribution& ms) {
      return run_.summary.has_medians ? ms.median() : ms.mean;
    };
    return {{average(prediction.summary.ttft_ms), average(prediction.summary.tpot_ms)}};
  }
  const std::size_t count = run_.requests.size();
  ensure(prediction.record.requests.size() == count, "a log is replayed request by request");
  std::vector<Latency> found;
  for (std::size_t point = 0; point < points_.size(); ++point) {
    KnownMean ttft;
    KnownMean tpot;
    for (std::size_t i = first_of(point, count); i < first_of(point + 1, count); ++i) {
      const report::RequestRecord& request = prediction.record.requests[i];
      const Latency& measured = run_.requests[i].latency;
      ttft.add(to_ms(request.first_token - request.arrival), measured.ttft_ms);
      tpot.add(
          to_ms(request.last_token - request.first_token) / std::max(request.output_tokens - 1, 1),
          measured.tpot_ms);
    }
    found.push_back({ttft.get(), tpot.get()});
  }
  return found;
}

std::vector<Exposure> Replica::exposures(const timing::Corrections& corrections,
                                         const Progress& progress) const {
  const report::Prediction prediction = run(corrections, progress);
  const std::size_t count = prediction.record.requests.size();
  std::vector<Exposure> found;
  found.reserve(points_.size());
  for (std::size_t point = 0; point < points_.size(); ++point)
    found.push_back(exposure_of(prediction, first_of(point, count), first_of(point + 1, count)));
  return found;
}

}  // namespace servecast::study
