#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limit.h"
#include "base/units.h"
#include "engine/settings.h"
#include "timing/operators/estimator.h"
#include "workload/trace_notes.h"

namespace servecast::report {

/// How one GPU's memory is spent.
struct MemoryEstimate {
  std::int64_t gpu_bytes = 0;
  std::int64_t weights_bytes = 0;
  std::int64_t activations_bytes = 0;
  std::int64_t runtime_overhead_bytes = 0;
  std::int64_t comm_overhead_bytes = 0;
  std::int64_t reserved_bytes = 0;
  std::int64_t cuda_graph_reserved_bytes = 0;
  std::int64_t kv_bytes = 0;
  std::int64_t kv_bytes_per_token = 0;
  std::int64_t kv_tokens = 0;
  std::int64_t blocks = 0;
  Tokens block_size = 0;
  std::string kv_dtype;         ///< such as `bfloat16`
  std::string kv_dtype_source;  ///< `user_override`, `checkpoint` or `aisimulate_policy`
};

/// A request's recurrent state on one GPU.
struct StateCacheSize {
  std::string source;  ///< `overridden` if the user gave its size
  std::int64_t bytes_per_request = 0;
  std::int64_t state_blocks = 0;
  Tokens block_size = 0;
  std::int64_t kv_bytes_per_token = 0;
};

/// A pool of identical workers.
struct Role {
  using Kind = engine::Role;

  Kind kind = Kind::kAggregated;
  int workers = 1;  ///< at the start
  int gpus_per_worker = 1;
  int ranks_per_worker = 1;
  std::string layout;     ///< one worker's, such as `TP 2` or `TP 8, EP 8`
  std::string estimator;  ///< `fixed`, `polynomial`, `fitted` or `op_level`

  // The limits of one rank, which explain a rejection.
  Tokens context_length = 0;
  bool has_own_context_length = false;
  Tokens max_batched_tokens = 0;
  std::int64_t kv_capacity_tokens = 0;

  Tokens block_size = 1;
  bool has_host_tier = false;
  bool has_storage_tier = false;

  double dollars_per_gpu_hour = 0;  ///< if the setup has a price

  /// Unset if the KV capacity was not worked out from memory.
  std::optional<MemoryEstimate> memory{};
  std::optional<StateCacheSize> state_cache{};
  /// With fitted timing, `timing::explain_pass` for this role; `--detail time` calls it.
  std::function<std::vector<timing::PassTerm>(const timing::PassLoad&)> explain_pass{};
  std::shared_ptr<const timing::OperatorModel> operators{};  ///< if it is timed by operators
  std::string data_version{};  ///< the release whose tables are read, if any are

  /// Its key in `engine.workers` and in results.
  std::string_view name() const {
    if (kind == Kind::kAggregated) return "aggregated";
    return kind == Kind::kPrefill ? "prefill" : "decode";
  }
};

struct EncoderPool {
  std::string hardware;
  int replicas = 1;
  int tensor = 1;
  int batch_size = 1;
  Tokens visual_tokens = 0;  ///< of a request
  double batch_ms = 0;       ///< to encode a full batch
  double weights_gib = 0;    ///< on one GPU

  std::int64_t gpus() const { return std::int64_t{replicas} * tensor; }
};

/// The bounds that a request must meet to count as good.
struct Sla {
  std::optional<double> ttft_ms{};
  std::optional<double> itl_ms{};  ///< bounds the request's TPOT
  std::optional<double> e2e_ms{};
};

/// Requests that results also count apart.
struct RequestClass {
  std::string name;          ///< as the user wrote it
  std::optional<Sla> sla{};  ///< unset, the run's holds
};

struct Interval {
  double low = 0;
  double high = 0;
};

/// How far to believe the timing.
struct Trust {
  /// What to multiply a predicted mean by to cover 80% of measurements.
  struct Factors {
    Interval ttft;
    Interval tpot;
  };

  /// Where the timing came from, as a sentence. The answer adds the intervals to it.
  std::string sentence;
  std::optional<Factors> factors{};
  /// Why this deployment is outside what the timing was checked on, as a sentence; else empty.
  /// It is shown beside the latencies and added to the warnings.
  std::string extrapolation;
};

/// What ran, as results describe it. Text that came from the user is already `printable`.
struct Setup {
  std::string model;
  std::string hardware;
  std::string backend;  ///< as its makers write it: `vLLM`
  std::string
      traffic;  ///< one line, such as `100 requests, 1,024 tokens in, 128 out, 10 at a time`
  std::optional<workload::TraceNotes> trace{};  ///< what its reader understood
  /// Sessions start on the clock, not as others end. Only then can a run be overloaded.
  bool open_loop = false;
  /// One aggregated role, or prefill and then decode.
  std::vector<Role> roles;
  bool splits_ffn = false;  ///< one of them has attention and FFN on different GPUs
  std::optional<EncoderPool> encoders{};
  std::optional<Sla> sla{};
  std::vector<RequestClass> classes{};
  std::string eviction_policy = "lru";  ///< of the pool that prefills
  std::string router{};                 ///< its policy; empty for plain round robin
  std::int64_t malformed_hints = 0;
  /// Its target, and how it forecasts if it does; empty without a planner.
  std::string planner_target{};
  std::string planner_predictor{};
  bool has_faults = false;
  Trust trust;
  /// What was chosen for the user or understood from their input, a sentence each.
  std::vector<std::string> notes;
  /// A sentence each. The summary adds those for rejections, overload and extrapolation.
  std::vector<std::string> warnings;
  std::vector<Limit> limits{};
  std::optional<double> dollars_per_gpu_hour{};  ///< the mean over its GPUs

  /// The bounds on a request of a class, counted from 1, or of none.
  const std::optional<Sla>& sla_of(std::size_t policy_class) const {
    const bool is_known = policy_class > 0 && policy_class <= classes.size();
    return is_known && classes[policy_class - 1].sla ? classes[policy_class - 1].sla : sla;
  }
  bool has_host_tier() const { return roles.front().has_host_tier || roles.back().has_host_tier; }
  std::int64_t language_gpus() const {
    std::int64_t gpus = 0;
    for (const Role& role : roles) gpus += std::int64_t{role.workers} * role.gpus_per_worker;
    return gpus;
  }
  std::int64_t total_gpus() const { return language_gpus() + (encoders ? encoders->gpus() : 0); }
};

}  // namespace servecast::report
