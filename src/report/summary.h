#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/distribution.h"
#include "report/overload.h"
#include "report/play_summary.h"
#include "report/run_record.h"
#include "report/setup.h"

namespace servecast::report {

/// The requests that were rejected for one reason.
struct Rejections {
  workload::Reason reason = workload::Reason::kNone;
  std::int64_t requests = 0;
  Tokens longest_prompt = 0;
  Tokens longest_sequence = 0;  ///< prompt and requested output
};

/// The completed requests that met the SLA.
struct Goodput {
  std::int64_t requests = 0;
  std::int64_t output_tokens = 0;
};

/// The metrics of one class of requests, as those of the same names below.
struct ClassSummary {
  std::int64_t requests = 0;
  std::int64_t completed = 0;
  std::int64_t rejected = 0;
  std::int64_t judged = 0;  ///< neither unfinished nor canceled
  std::int64_t output_tokens = 0;
  Distribution ttft_ms;
  Distribution tpot_ms;
  Distribution e2e_latency_ms;
  std::optional<Goodput> goodput{};
};

/// The metrics of a run. Tokens, reuse and latencies cover completed requests.
struct Summary {
  std::int64_t requests = 0;  ///< all that arrived
  std::int64_t completed = 0;
  std::int64_t rejected = 0;    ///< could never run, were shed, or failed with their worker
  std::int64_t unfinished = 0;  ///< in flight at the time cap
  std::int64_t canceled = 0;    ///< in flight when a profile's grace ran out
  std::int64_t cut_short = 0;   ///< completed with fewer tokens than they asked for
  std::int64_t preemptions = 0;
  std::int64_t preempted_requests = 0;

  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  std::int64_t reused_tokens = 0;  ///< each request's most over its admissions
  std::int64_t first_reused_tokens = 0;
  // The parts of that which were not on the GPU.
  std::int64_t host_reused_tokens = 0;
  std::int64_t storage_reused_tokens = 0;
  /// To the last completion: from time 0, or in a timed profile from the first arrival to complete.
  double duration_ms = 0;
  double gpu_hours = 0;
  double mean_gpus = 0;  ///< over the run; only a planner makes it differ from `Setup::total_gpus`

  Distribution ttft_ms;
  Distribution ttst_ms;
  Distribution tpot_ms;
  Distribution itl_ms;
  Distribution e2e_latency_ms;
  Distribution user_throughput;

  std::vector<Rejections> rejections;  ///< the commonest first
  /// Each request is held to its class's SLA; one that has none at all is good if it completes.
  std::optional<Goodput> goodput{};
  std::optional<Overload> overload{};
  std::vector<ClassSummary> classes;  ///< as `Setup::classes`
  std::optional<PlaySummary> plays{};

  /// The requests that an SLA can be said to hold or miss for; a rejected one misses it.
  std::int64_t judged() const { return requests - unfinished - canceled; }
  std::int64_t gpu_reused_tokens() const {
    return first_reused_tokens - host_reused_tokens - storage_reused_tokens;
  }
  /// The share of prefill saved, crediting a hit by its tier as Dynamo's router does.
  double kv_efficiency() const {
    return share_of_input(gpu_reused_tokens()) + 0.75 * share_of_input(host_reused_tokens) +
           0.25 * share_of_input(storage_reused_tokens);
  }

  double per_second(double amount) const {
    return duration_ms > 0 ? amount / (duration_ms / 1000) : 0;
  }
  double share_of_input(std::int64_t tokens) const {
    return input_tokens > 0 ? static_cast<double>(tokens) / input_tokens : 0;
  }
};

Summary summarize(const Setup& setup, const RunRecord& record);

/// Whether it completed, within its SLA if it has one.
bool is_good(const RequestRecord& request, const Setup& setup);

/// Groups the rejected ones among `requests`, the commonest reason first.
std::vector<Rejections> count_rejections(const std::vector<RequestRecord>& requests);

/// Workers count, busy or not, from the decision to add them until their removal.
double worker_seconds(const Role& role, const RunRecord& record);

}  // namespace servecast::report
