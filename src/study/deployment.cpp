#include "study/deployment.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstdint>

#include "study/host.h"
#include "timing/fitted.h"
#include "timing/planning_timer.h"
#include "timing/simple_timers.h"

namespace servecast::study {
namespace {

using config::Engine;
using config::Worker;

engine::Speculation speculation(const config::Speculation& written) {
  if (!written.kind) return {};
  const bool is_network = written.kind != config::DrafterKind::kNgram;
  return {
      .acceptance_rates = written.acceptance_rates,
      .drafter_has_kv = is_network,
      .drafter_needs_hidden_states = is_network && written.kind != config::DrafterKind::kDraftModel,
      .seed = static_cast<std::uint64_t>(written.seed)};
}

engine::Settings rank_settings(const Engine& engine, const Worker& worker, const Pool& pool) {
  const config::Scheduler& scheduler = worker.scheduler;
  return {.backend = engine.backend,
          .rules = engine.rules == config::RuleSet::kNative ? engine::Rules::native()
                                                            : engine::Rules::aisimulate(),
          .role = pool.role,
          .attention_dp = pool.layout.attention_data / pool.independent_ranks,
          .pipeline_stages = pool.layout.pipeline,
          .context_length = pool.context_length,
          .max_batched_tokens = pool.max_batched_tokens,
          .max_sequences = pool.max_sequences,
          .chunked_prefill = engine.enable_chunked_prefill || pool.role == engine::Role::kDecode,
          .overlap = scheduler.async_scheduling || worker.host_loop,
          .queue_policy = scheduler.policy,
          .speculation = speculation(engine.speculation),
          .block_size = pool.block_size,
          .blocks = pool.blocks,
          .prefix_caching = worker.kv_cache.prefix_caching,
          .eviction = {worker.kv_cache.eviction_policy},
          .state = pool.state,
          .vllm = {.long_prefill_threshold = scheduler.long_prefill_token_threshold,
                   .reserve_full_prompt = scheduler.reserve_full_isl,
                   .watermark = scheduler.watermark,
                   .prefill_schedule_interval = scheduler.prefill_schedule_interval},
          .sglang = {.max_prefill_tokens = scheduler.max_prefill_tokens,
                     .mixed_chunk = scheduler.enable_mixed_chunk,
                     .conservativeness = scheduler.schedule_conservativeness,
                     .prefill_decode_interval = scheduler.prefill_decode_interval,
                     .decode_radix_cache = worker.kv_cache.decode_radix_cache},
          .trtllm = {.max_utilization =
                         scheduler.capacity_policy == config::CapacityPolicy::kMaxUtilization,
                     .batch_wait_passes = scheduler.batch_wait_timeout_iters,
                     .batch_wait_tokens_ratio = scheduler.batch_wait_max_tokens_ratio,
                     .balance = scheduler.enable_balance,
                     .balance_timeout_passes = scheduler.balance_timeout_iters,
                     .balance_batching_passes = scheduler.balance_batching_wait_iters}};
}

decltype(cluster::PoolSettings::make_timer) timer_maker(const config::Timing& timing,
                                                        const Pool& pool) {
  if (timing.type == config::TimingType::kFixed)
    return [timing] { return timing::make_fixed_timer(timing.prefill_ms, timing.decode_ms); };
  if (timing.type == config::TimingType::kPolynomial)
    return [tokens = pool.pool_tokens()] { return timing::make_polynomial_timer(tokens); };
  if (pool.operators.model)
    return [operators = pool.operators] { return timing::make_operator_timer(operators); };
  if (pool.afd)
    return [setup = pool.lock_step_setup(), afd = *pool.afd] {
      return timing::make_afd_timer(setup, afd);
    };
  return [setup = pool.lock_step_setup()] { return timing::make_fitted_timer(setup); };
}

cluster::PoolSettings pool_settings(const Engine& engine, const Worker& worker, const Pool& pool) {
  cluster::PoolSettings settings{.workers = worker.parallelism.replicas * pool.independent_ranks,
                                 .engine = rank_settings(engine, worker, pool),
                                 .make_timer = timer_maker(worker.timing, pool),
                                 .offload = pool.offload,
                                 .independent_ranks = pool.independent_ranks};
  if (const double select_ms = worker.scheduler.scheduler_select_time_ms; select_ms > 0) {
    // Each stage of a pipeline gets an equal share of a pass's time, and plans all of the pass.
    const int stages = pool.layout.pipeline;
    settings.make_timer = [planning = from_ms(select_ms * stages), device = settings.make_timer,
                           overlaps = settings.engine.overlap || stages > 1] {
      return timing::with_planning(device(), planning, overlaps);
    };
  }
  return settings;
}

cluster::TransferSettings transfer_settings(const Engine& engine, std::span<const Pool> pools) {
  const config::KvTransfer& written = engine.kv_transfer;
  cluster::TransferSettings transfer{
      .bytes_per_second = written.bandwidth_gb_per_second.value_or(0) * 1e9,
      .bytes_per_token = static_cast<double>(written.bytes_per_token.value_or(0)),
      .full_prompt = written.timing_mode == config::TransferMode::kFullPrompt};
  const std::optional<report::StateCacheSize>& state = pools.front().state_report;
  if (state) transfer.bytes_per_request = state->bytes_per_request;
  if (written.bytes_per_token || !written.bandwidth_gb_per_second) return transfer;

  const auto cache_of = [](const Pool& pool) {
    return model::cache_geometry(pool.lock_step_setup(), pool.layout);
  };
  if (engine.rules == config::RuleSet::kAisimulate) {
    transfer.bytes_per_token =
        state ? state->kv_bytes_per_token : cache_of(pools.front()).bytes_per_token();
    return transfer;
  }
  // A state of the user's stands for the model's own and for its windows.
  const bool from_model = !engine.workers.front().kv_cache.state_cache.bytes_per_request;
  if (from_model) transfer.bytes_per_request = 0;
  for (const Pool& pool : pools) {
    const model::CacheGeometry cache = cache_of(pool);
    transfer.bytes_per_token =
        std::max<double>(transfer.bytes_per_token, cache.full_bytes_per_token);
    if (!from_model) continue;
    transfer.bytes_per_request = std::max<double>(transfer.bytes_per_request, cache.state_bytes);
    transfer.window = static_cast<Tokens>(cache.window);
    transfer.window_bytes_per_token =
        std::max<double>(transfer.window_bytes_per_token, cache.window_bytes_per_token);
  }
  return transfer;
}

}  // namespace

void choose_link_speed(Engine& engine, std::span<const Pool> pools, model::Remarks& remarks) {
  if (!engine.hands_off() || engine.kv_transfer.bandwidth_gb_per_second) return;
  constexpr std::string_view kKey = "engine.kv_transfer.bandwidth_gb_per_second";
  if (!takes_link_from_hardware(engine)) {
    remarks.warnings.push_back(fmt::format("KV transfers take no time here; set {}.", kKey));
    return;
  }
  const model::Gpu source = pools.front().lock_step_setup().gpu;
  const model::Gpu destination = pools.back().lock_step_setup().gpu;
  std::int64_t gpus = 0;
  for (std::size_t i = 0; i < pools.size(); ++i)
    gpus += std::int64_t{engine.workers[i].parallelism.replicas} * pools[i].gpus_per_worker();
  // GPUs of two kinds share neither a node nor a rack.
  if (source.name != destination.name || gpus > INT_MAX) gpus = INT_MAX;
  const double speed = std::min(source.link_gb_per_second(static_cast<int>(gpus)),
                                destination.link_gb_per_second(static_cast<int>(gpus)));
  engine.kv_transfer.bandwidth_gb_per_second = speed;
  remarks.notes.push_back(fmt::format(
      "KV moves at {:g} GB/s per GPU, the slowest link among these GPUs; {} changes that.", speed,
      kKey));
}

cluster::Deployment make_deployment(const Engine& engine, std::span<const Pool> pools) {
  cluster::Deployment deployment{.serving =
                                     pool_settings(engine, engine.workers.back(), pools.back())};
  if (engine.hands_off()) {
    deployment.prefill = pool_settings(engine, engine.workers.front(), pools.front());
    deployment.transfer = transfer_settings(engine, pools);
  }
  return deployment;
}

timing::FrontEnd front_end(const Engine& engine) {
  const bool fitted = std::ranges::all_of(engine.workers, [](const Worker& worker) {
    return worker.timing.type == config::TimingType::kDefault;
  });
  if (!fitted) return {};
  return without_host_costs(timing::fitted_front_end(engine.backend, engine.hands_off()), engine);
}

}  // namespace servecast::study
