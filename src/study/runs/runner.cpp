#include "study/runs/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <new>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "config/load.h"
#include "model/no_room.h"
#include "report/json_report.h"
#include "report/limits.h"
#include "study/runs/lasting.h"
#include "study/runs/memory_budget.h"
#include "study/runs/threads.h"
#include "study/simulate.h"

namespace servecast::study {
namespace {

using Json = nlohmann::json;
using Status = Outcome::Status;

struct TimedOut : std::exception {};

/// Does `work`, and turns its failure into an outcome of `status`.
template <typename Work>
Outcome attempt(const Status& status, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kInterrupted) throw;
    if (error.kind() == Error::Kind::kResources) return {Status::kOutOfMemory, error.what()};
    return status == Status::kRefused ? refusal(error) : Outcome{status, error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::kOutOfMemory, "this machine ran out of memory"};
  } catch (const TimedOut&) {
    return {Status::kTimedOut, "it ran past its time limit"};
  }
}

Metrics metrics_of(const std::string& summary) {
  Metrics metrics;
  const Json json = Json::parse(summary);
  for (const auto& [key, value] : json.items())
    if (value.is_number()) metrics.values.emplace_hint(metrics.values.end(), key, value);
  return metrics;
}

Outcome describe(const report::Prediction& prediction, const Job& job) {
  Outcome outcome{Status::kDone};
  if (const std::optional<report::Overload>& overload = prediction.summary.overload)
    outcome.overload = std::max(overload->offered_rps / overload->sustained_rps, 1.0);
  for (const report::Rejections& group : prediction.summary.rejections)
    if (workload::is_shedding(group.reason))
      outcome.shed += 1.0 * group.requests / prediction.summary.requests;
  if (job.opening) {
    Forecast expected = forecast(prediction, *job.opening, job.limits);
    outcome.metrics = std::move(expected.metrics);
    outcome.reached_ms = std::move(expected.reached_ms);
    outcome.least_ms = std::move(expected.least_ms);
    return outcome;
  }
  report::write_summary_line(prediction, {},
                             [&](std::string_view text) { outcome.summary += text; });
  outcome.metrics = metrics_of(outcome.summary);
  for (const Limit& limit : job.limits)
    outcome.reached_ms.push_back(report::reached_ms(prediction, limit));
  outcome.least_ms = outcome.reached_ms;
  return outcome;
}

Outcome run_job(Job job, Planner& planner, const Progress& check) {
  const Progress progress = within_memory(job.scenario, check);
  Status on_failure = Status::kRefused;
  return attempt(on_failure, [&] {
    Plan plan = planner.plan(job.scenario, progress);
    if (job.times > 1) lengthen(plan, job.times);
    if (job.must_hold_context)
      for (const Pool& pool : plan.pools) require_room_for_context(pool);
    on_failure = Status::kFailed;
    const auto started = std::chrono::steady_clock::now();
    const Progress timed = [&](std::string_view stage, double share) {
      progress(stage, share);
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started;
      if (job.timeout_seconds > 0 && spent.count() > job.timeout_seconds) throw TimedOut{};
    };
    const std::int64_t most_ends = job.opening ? job.opening->ends : INT64_MAX;
    return describe(simulate(plan, {.progress = timed, .most_ends = most_ends}), job);
  });
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string encode(const Job& job) {
  Json json = {{"configuration", config::resolved_yaml(job.scenario)},
               {"warnings", job.scenario.warnings},
               {"timeout_seconds", job.timeout_seconds},
               {"limits", Json::array()},
               {"must_hold_context", job.must_hold_context},
               {"times", job.times}};
  for (const Limit& limit : job.limits) json["limits"].push_back(limit.text());
  if (job.opening) json["opening"] = {job.opening->ends, job.opening->requests, job.opening->slots};
  return dump(json);
}

Job decode_job(std::string_view text) {
  const Json json = Json::parse(text);
  Job job{.scenario = config::load_scenario({.text = json.at("configuration").get<std::string>()}),
          .timeout_seconds = json.at("timeout_seconds"),
          .must_hold_context = json.at("must_hold_context"),
          .times = json.at("times")};
  json.at("warnings").get_to(job.scenario.warnings);
  for (const Json& limit : json.at("limits"))
    job.limits.push_back(parse_limit(limit.get<std::string>(), "a job"));
  if (const auto opening = json.find("opening"); opening != json.end())
    job.opening = {opening->at(0), opening->at(1), opening->at(2)};
  return job;
}

std::string encode(const Outcome& outcome) {
  return dump({{"status", outcome.status},
               {"error", outcome.error},
               {"summary", outcome.summary},
               {"metrics", outcome.metrics.values},
               {"reached_ms", outcome.reached_ms},
               {"least_ms", outcome.least_ms},
               {"overload", outcome.overload},
               {"shed", outcome.shed}});
}

/// JSON writes infinity as null.
double decode_number(const Json& json) {
  return json.is_null() ? std::numeric_limits<double>::infinity() : json.get<double>();
}

Outcome decode_outcome(std::string_view text) {
  const Json json = Json::parse(text);
  Outcome outcome{json.at("status"), json.at("error"), json.at("summary")};
  for (const auto& [key, value] : json.at("metrics").items())
    outcome.metrics.values[key] = decode_number(value);
  for (const Json& ms : json.at("reached_ms")) outcome.reached_ms.push_back(decode_number(ms));
  for (const Json& ms : json.at("least_ms")) outcome.least_ms.push_back(decode_number(ms));
  outcome.overload = decode_number(json.at("overload"));
  outcome.shed = json.at("shed");
  return outcome;
}

}  // namespace

Outcome refusal(const Error& error) {
  const bool lacks_room = dynamic_cast<const model::NoRoom*>(&error) != nullptr;
  return {lacks_room ? Status::kNoRoom : Status::kRefused, error.what()};
}

RunnerOptions with_cpu_limit(RunnerOptions options, const config::Value& document) {
  const config::Value* limit = document.find_path("execution.resources.cpu_limit");
  const std::optional<double> cpus = limit ? limit->as_number() : std::nullopt;
  if (options.threads == 0 && cpus)
    options.threads = static_cast<int>(std::clamp<double>(*cpus, 1, available_threads()));
  return options;
}

void Runner::run(std::span<const Job> jobs, std::vector<Outcome>& outcomes) {
  outcomes.assign(jobs.size(), {});
  if (options_.remote) {
    run_remotely(jobs, outcomes);
    return;
  }
  on_threads(jobs.size(), options_.threads, options_.progress,
             [&](std::size_t index, const Progress& check) {
               outcomes[index] = run_job(jobs[index], planner_, check);
             });
}

void Runner::run_remotely(std::span<const Job> jobs, std::vector<Outcome>& outcomes) {
  std::vector<std::string> texts;
  std::vector<Outcome*> awaited;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    outcomes[i] = attempt(Status::kRefused, [&] {
      // Planning settles all that a resolved YAML needs to repeat the run.
      Job job = jobs[i];
      planner_.plan(job.scenario, options_.progress);
      texts.push_back(encode(job));
      awaited.push_back(&outcomes[i]);
      return Outcome{};
    });
  }
  if (texts.empty()) return;
  const std::vector<std::string> answers = options_.remote(texts, options_.progress);
  ensure(answers.size() == texts.size(), "each job is answered");
  for (std::size_t i = 0; i < answers.size(); ++i) *awaited[i] = decode_outcome(answers[i]);
}

std::string lost_job(std::string cause) {
  return encode(Outcome{Status::kFailed, std::move(cause)});
}

std::string serve_job(std::string_view job, Planner& planner, const Progress& progress) {
  return encode(
      attempt(Status::kRefused, [&] { return run_job(decode_job(job), planner, progress); }));
}

}  // namespace servecast::study
