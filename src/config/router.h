#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/router_policy.h"

/// The `router` section. Routers read it as it is, so it holds nothing but plain values, and its
/// members start as the schema's defaults.
namespace servecast::config {

struct Scenario;

enum class PrefillLoadModel : std::uint8_t { kNone, kAis, kAic };
enum class ApproximateCachePolicy : std::uint8_t { kTtl, kLru };
enum class AffinityMode : std::uint8_t { kHard, kSoft };
enum class AffinityScope : std::uint8_t { kSiblingGroup, kSession };
enum class NatRouterType : std::uint8_t { kKv, kKvLoad };

/// The router's own queue, or a policy class, which takes from that what it leaves unset.
struct RouterQueue {
  std::string name{};
  std::int64_t quantum = 1;
  std::optional<RouterQueuePolicy> queue_policy{};
  std::optional<double> slo_ttft_ms{};
  std::optional<bool> controlled_delay{};
  std::optional<double> prefill_busy_threshold_frac{};
  std::optional<double> decode_busy_threshold_frac{};
  std::optional<std::int64_t> request_queue_limit_per_worker{};
  std::optional<std::int64_t> raw_isl_token_queue_limit_per_worker{};
  std::optional<std::int64_t> cached_token_queue_limit_per_worker{};

  bool has_threshold() const { return prefill_busy_threshold_frac || decode_busy_threshold_frac; }
  bool operator==(const RouterQueue&) const = default;
};

struct SessionAffinity {
  std::optional<double> ttl_seconds{};  ///< unset, there is none
  AffinityMode mode{};
  AffinityScope scope{};
  std::int64_t max_sessions = 65'536;

  bool operator==(const SessionAffinity&) const = default;
};

/// The keys of `thompson_nat`, each named for its section and itself.
struct ThompsonNat {
  std::optional<int> block_size{};
  NatRouterType router_type{};
  int min_workers = 1;
  double affinity_base = 0.3;
  double affinity_reuse_weight = 0.08;
  double affinity_iat_weight = 0.2;
  double sticky_load_floor = 0.01;
  double base_ts_weight = 0.1;
  double temperature_base = 1;
  double temperature_min = 0.15;
  double temperature_max = 2;
  double switching_base = 0.1;
  double switching_reuse_penalty = 0.04;
  double switching_iat_penalty = 0.03;
  double queue_penalty_weight = 1.5;
  double gpu_penalty_weight = 1;
  double outstanding_work_weight = 0.45;
  double job_gpu_coupling_weight = 0.4;
  double job_queue_coupling_weight = 0.2;
  double prefill_token_scale = 1024;
  double prefill_weight = 1;
  double lints_lambda = 1;
  double lints_v = 0.25;
  double lints_forget_rate = 0.995;
  double timeout_seconds = 120;
  double sweep_interval_seconds = 5;
  double timeout_reward = 0;
  double latency_ema_alpha = 0.2;
  bool traces_enabled = false;

  bool operator==(const ThompsonNat&) const = default;
};

struct Router {
  RouterPolicy policy{};
  std::int64_t seed = 42;
  std::optional<std::string> hints{};  ///< where they come from, if not from the traffic

  double overlap_score_credit = 1;
  double overlap_score_credit_decay = 0;
  double prefill_load_scale = 1;
  double decode_active_request_weight = 0;
  double temperature = 0;
  bool assume_kv_reuse = true;
  bool track_output_blocks = false;
  PrefillLoadModel prefill_load_model{};

  double cache_threshold = 0.3;
  std::int64_t balance_abs_threshold = 64;
  double balance_rel_threshold = 1.5;

  double host_cache_hit_weight = 0.75;
  double disk_cache_hit_weight = 0.25;
  double shared_cache_multiplier = 0.5;
  std::optional<bool> use_kv_events{};
  double kv_event_lag_ms = 0;
  std::optional<double> predicted_ttl_seconds{};
  std::optional<ApproximateCachePolicy> approximate_cache_policy{};
  double approximate_ttl_seconds = 120;
  bool enable_session_prefix_index = false;

  SessionAffinity session_affinity{};

  std::optional<double> active_decode_blocks_threshold{};
  std::optional<std::int64_t> active_prefill_tokens_threshold{};
  std::optional<double> active_prefill_tokens_threshold_frac{};
  RouterQueue queue{};
  std::vector<RouterQueue> policy_classes{};
  std::optional<std::string> default_policy_class{};

  ThompsonNat thompson_nat{};

  /// Whether it keeps an index of what the workers cache.
  bool has_index() const { return reads(policy) != Reads::kLoads; }
  bool hears_events() const {
    return has_index() && use_kv_events.value_or(policy != RouterPolicy::kCacheAware);
  }
  /// Of an index without events.
  bool forgets_by_capacity() const {
    return approximate_cache_policy ? approximate_cache_policy == ApproximateCachePolicy::kLru
                                    : policy == RouterPolicy::kCacheAware;
  }
  bool excludes_workers() const {
    return active_decode_blocks_threshold || active_prefill_tokens_threshold ||
           active_prefill_tokens_threshold_frac;
  }
  bool has_thresholds() const { return queue.has_threshold() || !policy_classes.empty(); }
  /// Round robin, which needs to know nothing of any request.
  bool is_blind() const {
    return policy == RouterPolicy::kRoundRobin && !session_affinity.ttl_seconds &&
           !has_thresholds() && !excludes_workers();
  }
  /// `policy_class` with what it leaves unset taken from `queue`.
  RouterQueue completed(RouterQueue policy_class) const;

  bool operator==(const Router&) const = default;
};

/// Throws a usage error if its keys disagree.
void check_router(const Scenario& scenario);

}  // namespace servecast::config
