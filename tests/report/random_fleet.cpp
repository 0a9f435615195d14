#include "report/random_fleet.h"

#include <memory>

#include "report/random_agents.h"
#include "scaling/settings.h"
#include "support/dice.h"

namespace servecast::testing {
namespace {

cluster::Fault draw_fault(Dice& dice, const cluster::Deployment& deployment) {
  const cluster::PoolSettings& pool = dice.chance(0.5) ? deployment.first() : deployment.serving;
  const double unit_ms = dice.one_of({10.0, 10.0, 7.3});
  cluster::Fault fault{.role = pool.engine.role,
                       .worker = static_cast<std::uint32_t>(
                           dice.between(1, pool.workers / pool.independent_ranks) - 1),
                       .at = from_ms(unit_ms * dice.between(0, dice.one_of({10, 80}))),
                       .lasts = from_ms(unit_ms * dice.one_of({0, 1, 5, 30}))};
  if (dice.chance(0.7)) return fault;
  fault.slowdown = dice.one_of({1.1, 2.0, 3.0});
  if (dice.chance(0.4)) fault.lasts.reset();
  return fault;
}

scaling::Settings draw_planner(Dice& dice) {
  using Predictor = config::LoadPredictor;
  using Target = config::PlannerTarget;
  scaling::Settings settings{.ttft_ms = dice.one_of({30.0, 500.0}),
                             .itl_ms = dice.one_of({8.0, 50.0})};
  config::Planner& keys = settings.keys;
  keys.target = dice.one_of(
      {Target::kThroughput, Target::kLatency, Target::kLoad, Target::kSla, Target::kSla});
  keys.enable_load_scaling = dice.chance(0.6);
  keys.enable_throughput_scaling = !keys.enable_load_scaling || dice.chance(0.5);
  keys.load_adjustment_interval_seconds = dice.one_of({0.02, 0.05, 0.0773});
  keys.throughput_adjustment_interval_seconds = 0.1;
  keys.max_num_fpm_samples = 8;
  keys.load_min_observations = 2;
  keys.load_predictor =
      dice.one_of({Predictor::kConstant, Predictor::kKalman, Predictor::kProphet});
  keys.prophet_window_size = 7;
  keys.max_num_gpus = dice.between(4, 8);
  keys.min_workers = dice.one_of({1, 1, 2});
  return settings;
}

}  // namespace

RandomScenario with_random_fleet(RandomScenario scenario, std::uint64_t seed) {
  Dice dice(mix(seed) + 2);
  cluster::Deployment& deployment = scenario.deployment;
  const int kind = dice.between(0, 2);
  for (int faults = kind > 0 ? dice.between(1, 5) : 0; faults > 0; --faults)
    deployment.faults.push_back(draw_fault(dice, deployment));
  deployment.retries = {dice.one_of({0, 1, 3, 3}), dice.chance(0.8)};
  if (kind < 2) deployment.planner = std::make_shared<const scaling::Settings>(draw_planner(dice));
  for (cluster::PoolSettings* pool : {&deployment.first(), &deployment.serving})
    pool->startup = from_ms(dice.one_of({0.0, 20.0, 133.0}));
  drop_stalled_profile(scenario);
  return scenario;
}

}  // namespace servecast::testing
