#include "report/random_router.h"

#include <memory>

#include "routing/settings.h"
#include "support/dice.h"

namespace servecast::testing {
namespace {

using config::RouterPolicy;
using config::RouterQueuePolicy;

config::RouterQueue draw_queue(Dice& dice) {
  config::RouterQueue queue{.quantum = dice.one_of({1, 20, 500})};
  if (dice.chance(0.6)) queue.prefill_busy_threshold_frac = dice.one_of({0.0, 0.005, 2.0});
  if (dice.chance(0.6)) queue.decode_busy_threshold_frac = dice.one_of({0.0, 0.1, 0.6});
  queue.queue_policy = dice.one_of({RouterQueuePolicy::kFcfs, RouterQueuePolicy::kLcfs,
                                    RouterQueuePolicy::kWspt, RouterQueuePolicy::kEdf});
  queue.slo_ttft_ms = dice.one_of({30.0, 333.0});
  queue.controlled_delay = queue.queue_policy == RouterQueuePolicy::kEdf && dice.chance(0.5);
  if (dice.chance(0.15)) queue.request_queue_limit_per_worker = dice.between(0, 3);
  if (dice.chance(0.1)) queue.cached_token_queue_limit_per_worker = 30;
  return queue;
}

void draw_index(Dice& dice, config::Router& keys) {
  keys.use_kv_events = dice.chance(0.8);
  keys.kv_event_lag_ms = dice.one_of({0.0, 0.0, 10.0, 37.5});
  if (dice.chance(0.2)) keys.predicted_ttl_seconds = 0.05;
  keys.approximate_cache_policy =
      dice.one_of({config::ApproximateCachePolicy::kTtl, config::ApproximateCachePolicy::kLru});
  keys.approximate_ttl_seconds = 0.3;
  keys.enable_session_prefix_index = dice.chance(0.3);
}

void draw_costs(Dice& dice, config::Router& keys) {
  keys.overlap_score_credit_decay = dice.one_of({0.0, 1.0});
  keys.prefill_load_scale = dice.one_of({1.0, 16.0});
  keys.temperature = dice.one_of({0.0, 0.0, 0.5});
  keys.assume_kv_reuse = dice.chance(0.8);
  keys.track_output_blocks = dice.chance(0.1);
  if (dice.chance(0.2)) keys.prefill_load_model = config::PrefillLoadModel::kAis;
}

}  // namespace

void add_random_router(std::uint64_t seed, cluster::Deployment& deployment) {
  Dice dice(mix(seed) + 1);
  auto settings = std::make_shared<routing::Settings>();
  config::Router& keys = settings->keys;
  keys.policy =
      dice.one_of({RouterPolicy::kRoundRobin, RouterPolicy::kRandom, RouterPolicy::kPowerOfTwo,
                   RouterPolicy::kLeastLoaded, RouterPolicy::kCacheAware, RouterPolicy::kKvRouter,
                   RouterPolicy::kKvRouter, RouterPolicy::kKvRouter, RouterPolicy::kThompsonNat,
                   RouterPolicy::kThompson, RouterPolicy::kThompson});
  draw_index(dice, keys);
  if (keys.policy == RouterPolicy::kKvRouter) draw_costs(dice, keys);
  keys.thompson_nat.timeout_seconds = keys.thompson_nat.sweep_interval_seconds = 0.4;
  if (dice.chance(0.3))
    keys.session_affinity = {
        .ttl_seconds = dice.one_of({0.02, 5.0}),
        .mode = dice.one_of({config::AffinityMode::kHard, config::AffinityMode::kSoft}),
        .max_sessions = dice.one_of({3, 1000, 1000})};
  if (dice.chance(0.1)) keys.active_decode_blocks_threshold = 0.5;
  if (dice.chance(0.4)) keys.queue = draw_queue(dice);
  if (dice.chance(0.15)) {
    keys.policy_classes = {draw_queue(dice), draw_queue(dice)};
    settings->classes = {{0}, {1}, {0, 100}};
  }
  deployment.serving.router = deployment.first().router = settings;

  std::optional<kv::OffloadSettings>& offload = deployment.first().offload;
  if (offload && !offload->host.shared && dice.chance(0.6))
    offload->peers = {dice.one_of({0.0, 700.0}), from_ms(dice.one_of({0.0, 1.0, 10.0})), 2};
}

}  // namespace servecast::testing
