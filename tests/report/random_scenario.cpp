#include "report/random_scenario.h"

#include <algorithm>

#include "report/random_router.h"
#include "support/dice.h"
#include "timing/simple_timers.h"

namespace servecast::testing {
namespace {

using engine::Role;

/// Affine in the context, with fractions of a nanosecond and a kink, like the fitted model.
class KinkedTimer final : public timing::PassTimer {
 public:
  FineDuration pass_time(const timing::PassLoad& load) override {
    const std::int64_t window = std::min(load.decode_context, kWindow * load.decode_requests);
    return fine_from_us(3000.3) + fine_from_us(41.7) * (load.tokens() + load.group_tokens) +
           fine_from_us(kSlopeUs) * (load.decode_context + window);
  }

  timing::Ramp decode_ramp(const timing::PassLoad& load) override {
    const std::int64_t to_kink = kWindow * load.decode_requests - load.decode_context;
    const FineDuration step = fine_from_us(kSlopeUs) * load.decode_requests;
    if (to_kink <= 0) return {pass_time(load), step, timing::kEndlessRamp};
    return {pass_time(load), 2 * step, to_kink / load.decode_requests + 1};
  }

 private:
  static constexpr std::int64_t kWindow = 50;
  static constexpr double kSlopeUs = 1.2345678;
};

void draw_backend_knobs(Dice& dice, engine::Settings& engine) {
  engine.vllm = {
      .long_prefill_threshold = dice.one_of({0, 0, 0, 5, 12}),
      .reserve_full_prompt = dice.chance(0.8),
      .watermark = dice.one_of({0.0, 0.0, 0.2}),
      .prefill_schedule_interval = dice.one_of({1, 1, 3}),
  };
  engine.sglang = {
      .max_prefill_tokens = dice.one_of({20, 16384}),
      .mixed_chunk = dice.chance(0.25),
      .conservativeness = dice.one_of({0.1, 1.0}),
      .prefill_decode_interval = dice.one_of({0, 0, 0, 2}),
      .decode_radix_cache = dice.chance(0.5),
  };
  engine.trtllm = {
      .max_utilization = dice.chance(0.4),
      .batch_wait_passes = dice.one_of({0, 0, 3}),
      .batch_wait_tokens_ratio = 0.6,
      .balance = dice.chance(0.5),
      .balance_timeout_passes = 7,
      .balance_batching_passes = 2,
  };
  engine.queue_policy = dice.chance(0.25) ? QueuePolicy::kPriority : QueuePolicy::kFcfs;
  if (engine.backend == Backend::kSglang && dice.chance(0.3))
    engine.queue_policy = dice.one_of({QueuePolicy::kLongestPrefix, QueuePolicy::kDfsWeight,
                                       QueuePolicy::kLongestOutput, QueuePolicy::kRandom});
}

engine::Speculation draw_speculation(Dice& dice) {
  engine::Speculation speculation;
  if (!dice.chance(0.15)) return speculation;
  speculation.acceptance_rates.resize(dice.between(1, 4), dice.one_of({0.0, 0.6, 1.0}));
  speculation.drafter_has_kv = dice.chance(0.6);
  speculation.drafter_needs_hidden_states = speculation.drafter_has_kv && dice.chance(0.5);
  return speculation;
}

engine::StateCache draw_state(Dice& dice) {
  engine::StateCache state;
  if (!dice.chance(0.35)) return state;
  const int kind = dice.between(0, 3);
  if (kind > 0) state.state_blocks = dice.one_of({1, 1, 2, 5});
  if (kind < 2) {
    state.window = dice.one_of({6, 40, 100});
    state.window_blocks_per_token = dice.one_of({0.05, 0.25, 1.0});
  }
  state.prompt_unit = dice.one_of({1, 1, 8});
  return state;
}

cluster::PoolSettings draw_pool(Dice& dice, engine::Settings engine, Role role) {
  engine.role = role;
  engine.attention_dp = dice.one_of({1, 1, 1, 2, 3});
  engine.pipeline_stages = dice.one_of({1, 1, 1, 1, 1, 1, 1, 2, 3});
  engine.max_batched_tokens = dice.one_of({4, 16, 50, 8192, 8192});
  engine.max_sequences = dice.one_of({1, 3, 8, 256, 256});
  engine.chunked_prefill = dice.chance(0.9);
  engine.overlap = dice.chance(0.5);
  engine.block_size = dice.one_of({1, 2, 4, 4, 16});
  engine.blocks =
      dice.one_of({dice.between(60, 160), dice.between(160, 400), 1000}) / engine.block_size;
  engine.prefix_caching = dice.chance(0.85);
  if (engine.state.any())
    engine.state.match_unit = std::min(engine.block_size, dice.one_of({0, 0, 0, 1, 2, 16}));
  draw_backend_knobs(dice, engine);
  const int timer = dice.between(0, 9);
  const auto make_timer = [=]() -> std::unique_ptr<timing::PassTimer> {
    if (timer == 0) return timing::make_polynomial_timer(engine.blocks * engine.block_size);
    if (timer == 1) return timing::make_fixed_timer(0, 10);
    if (timer < 5) return timing::make_fixed_timer(20, 10);
    return std::make_unique<KinkedTimer>();
  };
  return {dice.one_of({1, 1, 2, 3}), engine, make_timer};
}

workload::Trace::Turn draw_turn(Dice& dice, workload::Trace& trace, bool first) {
  workload::Trace::Turn turn{
      .delay_ms = first ? 0.0 : 10.0 * dice.between(0, 5),
      .input_tokens = dice.chance(0.3) ? 8 * dice.between(1, 6) : dice.between(1, 70),
      .output_tokens = dice.chance(0.25) ? dice.between(0, 3) : dice.between(4, 70),
      .priority = dice.between(0, 2),
      .has_block_ids = dice.chance(0.9),
      .has_output_ids = dice.chance(0.08),
  };
  std::vector<std::uint64_t> ids(trace.block_count(turn) +
                                 (turn.has_output_ids ? turn.output_tokens : 0));
  for (std::uint64_t& id : ids) id = dice.chance(0.85) ? 0 : dice.between(1, 2);
  turn.first_id = trace.ids.append(ids);
  return turn;
}

workload::Traffic draw_traffic(Dice& dice) {
  auto trace = std::make_shared<workload::Trace>();
  trace->block_size = dice.one_of({3, 8});
  trace->turns_are_deltas = dice.chance(0.3);
  trace->has_timestamps = true;
  const int longest_gap = dice.one_of({1, 8, 40});
  double start_ms = 0;
  for (int sessions = dice.between(2, 25); sessions > 0; --sessions) {
    const auto turns = dice.one_of<std::uint32_t>({1, 1, 2, 3});
    trace->sessions.push_back({start_ms, static_cast<std::uint32_t>(trace->turns.size()), turns});
    for (std::uint32_t turn = 0; turn < turns; ++turn)
      trace->turns.push_back(draw_turn(dice, *trace, turn == 0));
    start_ms += 5.0 * dice.between(0, longest_gap);
  }
  if (dice.chance(0.3)) return {trace, workload::Concurrency{dice.between(1, 10)}};
  return {trace, workload::TraceTimestamps{}};
}

kv::TierSettings draw_tier(Dice& dice, int most_blocks) {
  const auto bandwidth = [&] {
    return kv::Bandwidth{dice.one_of({0.0, 100.0, 1000.0, 3333.0}), dice.one_of({0.0, 500.0})};
  };
  return {dice.between(1, most_blocks), dice.chance(0.35), bandwidth(), bandwidth(),
          from_ms(dice.one_of({0.0, 0.0, 2.5, 10.0}))};
}

void add_tiers(Dice& dice, cluster::Deployment& deployment) {
  const engine::Settings& engine = deployment.first().engine;
  if (engine.state.state_blocks > 0 || !engine.prefix_caching) return;
  using Write = kv::WritePolicy;
  kv::OffloadSettings offload{.block_bytes = static_cast<double>(engine.block_size),
                              .host = draw_tier(dice, 300 / engine.block_size)};
  if (engine.backend == Backend::kSglang)
    offload.write = dice.one_of({Write::kThrough, Write::kSelective, Write::kBack});
  if (engine.backend == Backend::kTrtllm) offload.write = Write::kSwap;
  if (dice.chance(0.4)) offload.storage = draw_tier(dice, 600 / engine.block_size);
  deployment.first().offload = offload;
  const engine::Settings& serving = deployment.serving.engine;
  if (serving.block_size == engine.block_size && serving.prefix_caching)
    deployment.serving.offload = offload;
}

}  // namespace

RandomScenario draw_scenario(std::uint64_t seed) {
  Dice dice(seed);
  const engine::Settings engine{
      .backend = dice.one_of({Backend::kVllm, Backend::kSglang, Backend::kTrtllm}),
      .rules = dice.chance(0.5) ? engine::Rules::native() : engine::Rules::aisimulate(),
      .context_length = dice.one_of({60, 150, 100'000, 100'000}),
      .speculation = draw_speculation(dice),
      .state = draw_state(dice),
  };
  RandomScenario scenario{.traffic = draw_traffic(dice)};
  const bool disaggregated = dice.chance(0.3);
  scenario.deployment.serving =
      draw_pool(dice, engine, disaggregated ? Role::kDecode : Role::kAggregated);
  if (disaggregated) {
    scenario.deployment.prefill = draw_pool(dice, engine, Role::kPrefill);
    scenario.deployment.transfer = {
        .bytes_per_second = dice.one_of({0.0, 400.0, 3333.0}),
        .bytes_per_token = 1,
        .full_prompt = dice.chance(0.3),
    };
  }
  if (dice.chance(0.15)) scenario.cap = Time(from_ms(10.0 * dice.between(10, 150)));
  if (dice.chance(0.4)) add_tiers(dice, scenario.deployment);
  if (dice.chance(0.4)) add_random_router(seed, scenario.deployment);
  return scenario;
}

}  // namespace servecast::testing
