#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/progress.h"
#include "base/trace_format.h"
#include "base/units.h"
#include "model/load.h"

/// What a benchmark or a server recorded, whatever its format.
namespace servecast::study {

/// 0 for one that is not known.
struct Latency {
  double ttft_ms = 0;
  double tpot_ms = 0;
};

struct MeasuredRequest {
  double arrival_ms = 0;
  Tokens input_tokens = 0;
  Tokens output_tokens = 0;
  Latency latency{};
  std::vector<std::uint64_t> block_ids{};

  double first_token_ms() const { return arrival_ms + latency.ttft_ms; }
  double end_ms() const { return first_token_ms() + latency.tpot_ms * (output_tokens - 1); }
};

struct MeasuredLengths {
  double mean = 0;  ///< 0: the configuration's
  double stddev = 0;
};

/// A run that is known only by its load and its averages.
struct RunSummary {
  MeasuredLengths input{};
  MeasuredLengths output{};
  std::int64_t concurrency = 0;    ///< 0 for no cap
  double requests_per_second = 0;  ///< 0 for as fast as the cap allows
  double gap_cv = 1;               ///< of the gaps between arrivals; 0 for even ones
  std::int64_t requests = 0;       ///< 0: as `predict` chooses
  Latency latency{};
  bool has_medians = false;
};

struct MeasuredRun {
  std::string place;  ///< its file, and its line if that holds several
  /// Its requests by arrival; if there are none, `summary` describes it.
  std::vector<MeasuredRequest> requests{};
  Tokens block_size = 0;
  bool timed_in_engine = false;  ///< so without the front end
  RunSummary summary{};
  /// Keys of the configuration that were otherwise in this run. `ROLE` stands for every role.
  std::vector<std::pair<std::string, std::string>> settings{};
  /// What it says was served, such as `{"model", "Qwen/Qwen3-32B"}`.
  std::vector<std::pair<std::string, std::string>> labels{};
};

inline constexpr std::size_t kMaxMeasuredRuns = 2000;
/// Of a longer log only the start is used, as the fit replays it about a hundred times.
inline constexpr std::size_t kMaxMeasuredRequests = 20'000;

struct ResultOptions {
  std::optional<TimeUnit> time_unit{};  ///< of arrivals whose column gives none
  bool skip_bad_rows = false;
};

/// Reads files, and folders of them, each in the format that its content shows. A bad one throws a
/// run error.
std::vector<MeasuredRun> read_results(const std::vector<std::string>& paths,
                                      const ResultOptions& options, model::Remarks& remarks,
                                      const Progress& progress = ignore_progress);

}  // namespace servecast::study
