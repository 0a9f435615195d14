#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/progress.h"
#include "config/scenario.h"
#include "study/runs/forecast.h"
#include "study/runs/metrics.h"
#include "study/runs/planner.h"

/// The one way to simulate many scenarios. Outcomes do not depend on where or in what order they
/// ran.
namespace servecast::study {

struct Job {
  config::Scenario scenario;
  double timeout_seconds = 0;        ///< on the wall clock; 0 for none
  std::vector<Limit> limits{};       ///< to measure
  std::optional<Opening> opening{};  ///< unset, all the traffic is run
  /// Refuse a pool whose cache does not hold its context length, as the engines do.
  bool must_hold_context = false;
  int times = 1;  ///< as long as its traffic is
};

struct Outcome {
  enum class Status : std::uint8_t {
    kNotRun,  ///< the batch was interrupted first
    kDone,
    kRefused,  ///< it could not be planned: its keys clash, or its trace is bad
    kNoRoom,   ///< nor could it, as a worker lacks the memory
    kFailed,
    kTimedOut,
    kOutOfMemory,
  };

  Status status = Status::kNotRun;
  std::string error;                 ///< why it is not done
  std::string summary;               ///< what `predict --format json` prints; empty for an opening
  Metrics metrics{};                 ///< the numbers of that, or their forecast
  std::vector<double> reached_ms{};  ///< for each of the job's limits, or its forecast
  std::vector<double> least_ms{};    ///< what the whole run cannot fall below
  double overload = 0;               ///< offered over sustained load; 0 if it keeps up
  double shed = 0;                   ///< the share of requests that a router turned away
};

/// Of a job that could not be planned.
Outcome refusal(const Error& error);

/// Gives `serve_job` of each job, in the same order, from wherever it likes. It calls `progress`
/// while it waits.
using Remote = std::function<std::vector<std::string>(std::span<const std::string> jobs,
                                                      const Progress& progress)>;

struct RunnerOptions {
  Progress progress = ignore_progress;  ///< called on the caller's thread; may throw, to stop
  int threads = 0;                      ///< 0: all available
  /// JSON Lines read in place of any trace's files.
  std::optional<std::string> trace_rows{};
  Remote remote{};  ///< unset, jobs run on this machine
};

/// Unless `options` has a number of threads, takes it from `execution.resources.cpu_limit`.
RunnerOptions with_cpu_limit(RunnerOptions options, const config::Value& document);

class Runner {
 public:
  explicit Runner(RunnerOptions options)
      : options_(std::move(options)), planner_(std::move(options_.trace_rows)) {}

  /// Makes `outcomes` one for each job. If `progress` throws, those that ended are kept.
  void run(std::span<const Job> jobs, std::vector<Outcome>& outcomes);

  Planner& planner() { return planner_; }
  const RunnerOptions& options() const { return options_; }

 private:
  void run_remotely(std::span<const Job> jobs, std::vector<Outcome>& outcomes);

  RunnerOptions options_;
  Planner planner_;
};

/// The far end of a `Remote`. A job is a JSON object whose `configuration` is a resolved YAML, with
/// absolute paths; the rest, and the answer, only the same version of servecast understands.
std::string serve_job(std::string_view job, Planner& planner,
                      const Progress& progress = ignore_progress);
/// The answer to a job whose process died.
std::string lost_job(std::string cause);

}  // namespace servecast::study
