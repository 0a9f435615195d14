#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/backend.h"
#include "base/eviction_policy.h"
#include "base/queue_policy.h"
#include "base/units.h"
#include "config/evaluation.h"
#include "config/fleet.h"
#include "config/router.h"
#include "config/tables.h"
#include "config/tiers.h"
#include "config/topology.h"
#include "config/traffic.h"
#include "config/value.h"

/// A checked configuration. Members have the names of their YAML keys; `fields/` gives their
/// meaning, defaults and limits, and lists each enum's names in the order of its values.
///
/// A member marked "open" is set, unless `engine.defaults` is `backend` and its key was omitted.
/// Whoever runs the scenario then chooses it, and stores the choice for `resolved_yaml`.
namespace servecast::config {

enum class Mode : std::uint8_t { kAggregated, kDisaggregated, kAfd };
enum class RuleSet : std::uint8_t { kNative, kAisimulate };
enum class Defaults : std::uint8_t { kAisimulate, kBackend };
enum class EstimationMode : std::uint8_t { kAuto, kFitted, kOpLevel };
enum class TimingType : std::uint8_t { kDefault, kFixed, kPolynomial };
enum class CapacityPolicy : std::uint8_t { kGuaranteedNoEvict, kMaxUtilization };
enum class DrafterKind : std::uint8_t { kNgram, kMtp, kEagle3, kDflash, kDspark, kDraftModel };
enum class MambaCacheDtype : std::uint8_t { kAuto, kFloat16, kFloat32 };
enum class IndexerCacheDtype : std::uint8_t { kAuto, kFp8, kMxfp4 };
enum class CapacityType : std::uint8_t { kDefault, kFixed };
enum class TransferMode : std::uint8_t { kDestinationMissing, kFullPrompt };

/// Names of number formats; unset means the checkpoint's.
struct Precision {
  std::optional<std::string> gemm_quant_mode;
  std::optional<std::string> moe_quant_mode;
  std::optional<std::string> kvcache_quant_mode;
  std::optional<std::string> fmha_quant_mode;
  std::optional<std::string> comm_quant_mode;
};

struct Parallelism {
  int replicas = 0;
  std::optional<int> tensor;  ///< open
  int attention_data = 0;
  std::optional<int> moe_tensor;  ///< open
  std::optional<int> moe_expert;  ///< open
  int pipeline = 0;
  int prefill_context = 0;
  int decode_context = 0;
};

struct Scheduler {
  std::optional<Tokens> max_batched_tokens;  ///< open
  std::optional<int> max_sequences;          ///< open
  bool async_scheduling = false;             ///< its default follows the rules
  QueuePolicy policy{};
  Tokens long_prefill_token_threshold = 0;
  double watermark = 0;
  bool reserve_full_isl = false;
  int prefill_schedule_interval = 0;
  int prefill_decode_interval = 0;
  double scheduler_select_time_ms = 0;
  Tokens max_prefill_tokens = 0;
  bool enable_mixed_chunk = false;
  double schedule_conservativeness = 0;
  CapacityPolicy capacity_policy{};
  int batch_wait_timeout_iters = 0;
  double batch_wait_max_tokens_ratio = 0;
  bool enable_balance = false;
  int balance_timeout_iters = 0;
  int balance_batching_wait_iters = 0;
};

struct Timing {
  TimingType type{};
  double prefill_ms = 0;             ///< of fixed timing
  double decode_ms = 0;              ///< of fixed timing
  EstimationMode estimation_mode{};  ///< of default timing; `kAuto` is the engine's
  Tables tables;
};

struct Capacity {
  CapacityType type{};
  std::optional<double> memory_fraction;  ///< open; of the default type
  std::int64_t cuda_graph_reserved_bytes = 0;
  /// The fixed type has exactly one; `bytes` comes with `block_size` and `bytes_per_token`.
  std::optional<std::int64_t> blocks;
  std::optional<std::int64_t> bytes;
};

/// Whether the section was given at all is `Scenario::given`'s to say.
struct StateCache {
  std::optional<std::int64_t> bytes_per_request;
  std::optional<MambaCacheDtype> mamba_cache_dtype;
  std::optional<IndexerCacheDtype> indexer_cache_dtype;
};

struct KvCache {
  std::optional<Tokens> block_size;  ///< open
  bool prefix_caching = false;
  std::optional<std::int64_t> bytes_per_token;  ///< unset for `auto`
  bool decode_radix_cache = false;
  Capacity capacity;
  StateCache state_cache;
  std::optional<Tokens> prefix_match_unit;
  EvictionPolicy eviction_policy{};
  HostOffload host_offload;
  HiCache hicache;
  StorageOffload g3_offload;
  std::optional<Kvcr> kvcr;

  /// Under whichever of its two names it was given.
  const HostOffload& host() const { return hicache.host.is_sized() ? hicache.host : host_offload; }
  std::string_view host_key() const {
    return hicache.host.is_sized() ? "kv_cache.hicache" : "kv_cache.host_offload";
  }
};

/// A pool of identical workers.
struct Worker {
  Role role{};
  /// These three override the engine's; read them through `Engine::hardware_of` and its kin.
  std::optional<std::string> hardware;
  std::optional<Tokens> context_length;
  Precision precision;

  bool host_loop = false;
  double startup_seconds = 0;
  Parallelism parallelism;
  Scheduler scheduler;
  Timing timing;
  KvCache kv_cache;
  Frontend frontend;
  Vision vision;

  /// The full key of one of this role's: `engine.workers.decode.` and `path`.
  std::string key(std::string_view path) const;
};

struct KvTransfer {
  std::optional<std::int64_t> bytes_per_token;    ///< unset for `auto`
  std::optional<double> bandwidth_gb_per_second;  ///< unset: the hardware's, or no delay
  TransferMode timing_mode{};
};

/// After loading: no `kind`, or one with a draft length and that many `acceptance_rates`.
struct Speculation {
  int nextn = 0;
  double nextn_accepted = 0;
  std::optional<DrafterKind> kind;
  std::optional<int> num_speculative_tokens;
  std::vector<double> acceptance_rates;
  std::optional<double> expected_accepted_tokens;
  std::optional<std::string> draft_model_path;
  std::int64_t seed = 0;
};

struct Engine {
  std::string model;     ///< a name as written, or a resolved path
  std::string hardware;  ///< likewise
  Backend backend{};
  Mode mode{};
  RuleSet rules{};
  Defaults defaults{};
  std::optional<Tokens> context_length;  ///< unset for `max`
  bool enable_chunked_prefill = false;
  Precision precision;
  EstimationMode estimation_mode{};  ///< after planning, the one that runs
  Tables tables;
  std::vector<std::string>
      table_keys;               ///< those given for `tables`, a role's too, off their defaults
  std::vector<Worker> workers;  ///< the aggregated pool, or prefill and then decode
  KvTransfer kv_transfer;
  std::optional<std::string> calibration;  ///< a resolved path; it may not exist
  Speculation speculation;
  Afd afd;
  Encoder encoder;
  Tokenization tokenization;
  Detokenization detokenization;

  /// Whether one pool prefills and another decodes.
  bool hands_off() const { return workers.size() > 1; }
  /// Whether `worker` is the attention/FFN pool.
  bool is_afd(const Worker& worker) const;
  const std::string& hardware_of(const Worker& worker) const;
  std::optional<Tokens> context_length_of(const Worker& worker) const;
  Precision precision_of(const Worker& worker) const;
};

struct Sla {
  std::optional<double> ttft_ms;
  std::optional<double> itl_ms;
  std::optional<double> e2e_ms;
};

struct Scenario {
  Engine engine;
  Traffic traffic;
  Router router;
  Planner planner;
  std::vector<Fault> faults;
  Retries retries;
  Sla sla;
  Evaluation evaluation;

  std::vector<std::string> warnings;  ///< from loading, for the user
  Value written;                      ///< the document, after flags and `--set`

  /// Whether the user gave this dotted key a value.
  bool given(std::string_view key) const { return written.find_path(key) != nullptr; }
  bool has_images() const { return given("traffic.source.images"); }
  bool has_encoder() const { return given("engine.workers.encoder"); }
  /// How a message about a key starts: `a.yaml:3: engine.model` or `--model: engine.model`. An
  /// omitted key has the place of the nearest section above it.
  std::string where(std::string_view key) const;
};

/// `aggregated`, `prefill` or `decode`.
std::string_view name_of(Role role);

}  // namespace servecast::config
