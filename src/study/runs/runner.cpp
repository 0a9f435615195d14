#include "study/runs/runner.h"

#include <fmt/format.h>

#include <chrono>
#include <new>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "config/load.h"
#include "report/json_report.h"
#include "study/runs/threads.h"
#include "study/simulate.h"

namespace servecast::study {
namespace {

using Json = nlohmann::json;
using Status = Outcome::Status;

struct TimedOut {};

/// Does `work`, and turns its failure into an outcome of `status`.
template <typename Work>
Outcome attempt(const Status& status, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kInterrupted) throw;
    return {error.kind() == Error::Kind::kResources ? Status::kOutOfMemory : status, error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::kOutOfMemory, "this machine ran out of memory"};
  } catch (const TimedOut&) {
    return {Status::kTimedOut, "it ran past its time limit"};
  }
}

Outcome run_job(Job job, Planner& planner, const Progress& progress) {
  Status on_failure = Status::kRefused;
  return attempt(on_failure, [&] {
    const Plan plan = planner.plan(job.scenario, progress);
    on_failure = Status::kFailed;
    const auto started = std::chrono::steady_clock::now();
    const Progress timed = [&](std::string_view stage, double share) {
      progress(stage, share);
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started;
      if (job.timeout_seconds > 0 && spent.count() > job.timeout_seconds) throw TimedOut{};
    };
    const report::Prediction prediction = simulate(plan, {.progress = timed});
    Outcome outcome{Status::kDone};
    report::write_summary_line(prediction, {},
                               [&](std::string_view text) { outcome.summary += text; });
    return outcome;
  });
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string encode(const Job& job) {
  return dump({{"configuration", config::resolved_yaml(job.scenario)},
               {"timeout_seconds", job.timeout_seconds}});
}

Job decode_job(std::string_view text) {
  const Json json = Json::parse(text);
  return {config::load_scenario({.text = json.at("configuration").get<std::string>()}),
          json.at("timeout_seconds")};
}

std::string encode(const Outcome& outcome) {
  return dump({{"status", outcome.status}, {"error", outcome.error}, {"summary", outcome.summary}});
}

Outcome decode_outcome(std::string_view text) {
  const Json json = Json::parse(text);
  return {json.at("status"), json.at("error"), json.at("summary")};
}

}  // namespace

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

std::string serve_job(std::string_view job, Planner& planner, const Progress& progress) {
  return encode(
      attempt(Status::kRefused, [&] { return run_job(decode_job(job), planner, progress); }));
}

}  // namespace servecast::study
