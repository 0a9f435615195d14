#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/progress.h"
#include "config/scenario.h"
#include "study/runs/planner.h"

/// The one way to simulate many scenarios. Outcomes do not depend on where or in what order they
/// ran.
namespace servecast::study {

struct Job {
  config::Scenario scenario;
  double timeout_seconds = 0;  ///< on the wall clock; 0 for none
};

struct Outcome {
  enum class Status : std::uint8_t {
    kNotRun,  ///< the batch was interrupted first
    kDone,
    kRefused,  ///< it could not be planned: it does not fit, or its trace is bad
    kFailed,
    kTimedOut,
    kOutOfMemory,
  };

  Status status = Status::kNotRun;
  std::string error;    ///< why it is not done
  std::string summary;  ///< what `predict --format json` prints
};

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

}  // namespace servecast::study
