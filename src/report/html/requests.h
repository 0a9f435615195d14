#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "report/prediction.h"

namespace servecast::report::html {

/// The time of what did not happen.
inline constexpr double kNeverMs = std::numeric_limits<double>::infinity();
inline constexpr std::int32_t kNone = -1;

/// What the page shows of a request. Times are on the run's own clock, which starts before any
/// warm-up.
struct Request {
  double arrival_ms = 0;
  double admitted_ms = kNeverMs;
  double held_ms = kNeverMs;  ///< its prefill worker was done with it
  double decode_admitted_ms = kNeverMs;
  double first_token_ms = kNeverMs;
  double last_token_ms = kNeverMs;
  double end_ms = kNeverMs;
  std::uint32_t id = 0;  ///< for `Requests::names`
  std::uint32_t conversation = 0;
  std::int32_t worker = kNone;
  std::int32_t prefill_worker = kNone;
  Tokens input = 0;
  Tokens output = 0;
  Tokens reused = 0;        ///< at its first admission
  Tokens from_host = 0;     ///< of those
  Tokens from_storage = 0;  ///< of those
  std::uint32_t preemptions = 0;
  std::string_view status;  ///< as in `requests.jsonl`, or `unfinished`

  bool completed() const { return status == "completed"; }
  bool has_latency() const { return completed() && first_token_ms != kNeverMs; }
  double ttft_ms() const { return first_token_ms - arrival_ms; }
  double e2e_ms() const { return last_token_ms - arrival_ms; }
};

/// As the user wrote them; empty if there is none.
struct Names {
  std::string request;
  std::string conversation;
  std::string play;
  std::string policy_class;
  std::string metadata;
};

/// A run's requests, whether they were just simulated or read from its folder.
struct Requests {
  std::vector<Request> warmup;    ///< by arrival
  std::vector<Request> measured;  ///< likewise
  double barrier_ms = 0;          ///< where the warm-up ends
  double end_ms = 0;
  std::optional<double> cutoff_ms{};  ///< a timed profile sends nothing after it
  std::function<Names(std::uint32_t id)> names{};
};

/// `prediction` must outlive the result.
Requests requests_of(const Prediction& prediction);

/// Of `requests.jsonl` or `telemetry-requests.jsonl`. Throws if the file is damaged.
Requests read_requests(const std::string& path, const Progress& progress);

}  // namespace servecast::report::html
