// A remedy is a function that proposes changes, and a row of `kRules` with the causes it may cure.
#include "study/explain/remedies.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "config/byte_size.h"
#include "report/figures.h"

namespace servecast::study {
namespace {

using report::Cause;
using report::counted;
using report::grouped;
using Changes = std::vector<Change>;
using Setting = std::pair<std::string, std::string>;

/// A cause other than the first gets remedies if it is this much of the tail.
constexpr double kLeastShare = 0.15;
constexpr Tokens kLeastBudget = 256;
constexpr std::int64_t kHostBytesPerGpu = 128 * kGiB;

/// A slow run, and the pool that one of its causes is down to.
struct Case {
  const config::Scenario& scenario;
  const config::Engine& engine;
  const Plan& plan;
  const report::Summary& summary;
  const report::Tail& tail;
  const config::Worker& worker;
  const Pool& pool;

  int replicas() const { return worker.parallelism.replicas; }
  bool prefills() const { return worker.role != config::Role::kDecode; }
  template <typename Value>
  Setting set(std::string_view path, Value value) const {
    return {worker.key(path), fmt::format("{}", value)};
  }
  std::string workers(int count) const {
    return counted(count, engine.hands_off() ? fmt::format("{} worker", name_of(worker.role))
                                             : std::string("worker"));
  }
  /// Says which pool, if there are two.
  std::string here(std::string what) const {
    return engine.hands_off() ? fmt::format("{}, for {}", what, name_of(worker.role))
                              : std::move(what);
  }
};

// GPUs.

Changes more_workers(const Case& c) {
  const int now = c.replicas();
  std::vector<double> factors = {1.25, 2};
  if (const std::optional<report::Overload>& overload = c.summary.overload)
    factors.front() *= std::clamp(overload->offered_rps / overload->sustained_rps, 1.0, 64.0);
  Changes changes;
  for (const double factor : factors) {
    const auto count = static_cast<int>(std::ceil(now * factor));
    changes.push_back(
        {fmt::format("{}{} in place of {}", c.scenario.planner.is_enabled() ? "Start with " : "",
                     c.workers(count), now),
         {c.set("parallelism.replicas", count)}});
  }
  return changes;
}

Changes readier_planner(const Case& c) {
  const config::Planner& planner = c.scenario.planner;
  if (!planner.is_enabled()) return {};
  const int least = c.replicas() + 1;
  const std::string pool = c.engine.hands_off() ? fmt::format("{}_", name_of(c.worker.role)) : "";
  // Readings must stay more frequent than forecasts.
  Change sooner{"A planner that acts four times as often",
                {{"planner.load_adjustment_interval_seconds",
                  fmt::format("{:g}", planner.load_adjustment_interval_seconds / 4)}}};
  if (planner.scales_by_throughput())
    sooner.settings.emplace_back(
        "planner.throughput_adjustment_interval_seconds",
        fmt::format("{:g}", planner.throughput_adjustment_interval_seconds / 4));
  return {{fmt::format("Never fewer than {}", c.workers(least)),
           {c.set("parallelism.replicas", least),
            {fmt::format("planner.{}min_workers", pool), std::to_string(least)}}},
          sooner};
}

Changes shift_gpus_between_pools(const Case& c) {
  if (!c.engine.hands_off()) return {};
  const std::size_t other = c.prefills() ? 1 : 0;
  const config::Worker& donor = c.engine.workers[other];
  const int donor_gpus = c.plan.pools[other].gpus_per_worker();
  const int given =
      std::max(donor.parallelism.replicas / 4, ceil_div(c.pool.gpus_per_worker(), donor_gpus));
  const int left = donor.parallelism.replicas - given;
  if (left < 1) return {};
  const int count = c.replicas() + given * donor_gpus / c.pool.gpus_per_worker();
  return {{fmt::format("{} and {} for {}, in place of {} and {}", c.workers(count), left,
                       name_of(donor.role), c.replicas(), donor.parallelism.replicas),
           {c.set("parallelism.replicas", count),
            {donor.key("parallelism.replicas"), std::to_string(left)}}}};
}

/// Experts are split among the same GPUs as attention, so their sizes follow.
Change with_tensor(const Case& c, int tensor, int replicas) {
  const model::Layout& layout = c.pool.layout;
  Change change{fmt::format("{} at TP {} in place of {} at TP {}", c.workers(replicas), tensor,
                            c.replicas(), layout.tensor),
                {c.set("parallelism.tensor", tensor)}};
  if (replicas != c.replicas()) change.settings.push_back(c.set("parallelism.replicas", replicas));
  if (c.pool.setup && c.pool.setup->model.is_moe()) {
    const bool by_experts = layout.moe_expert > layout.moe_tensor;
    const auto scaled = [&](int size, bool follows) {
      return follows ? size * tensor / layout.tensor : size;
    };
    change.settings.push_back(
        c.set("parallelism.moe_tensor", scaled(layout.moe_tensor, !by_experts)));
    change.settings.push_back(
        c.set("parallelism.moe_expert", scaled(layout.moe_expert, by_experts)));
  }
  return change;
}

bool layout_matters(const Case& c) { return c.pool.setup && !c.pool.afd; }

Changes wider_workers(const Case& c) {
  if (!layout_matters(c)) return {};
  const int tensor = 2 * c.pool.layout.tensor;
  Changes changes = {with_tensor(c, tensor, c.replicas())};
  if (c.replicas() > 1) changes.push_back(with_tensor(c, tensor, c.replicas() / 2));
  return changes;
}

Changes narrower_workers(const Case& c) {
  if (!layout_matters(c) || c.pool.layout.tensor % 2 != 0) return {};
  return {with_tensor(c, c.pool.layout.tensor / 2, 2 * c.replicas())};
}

// The KV cache.

Changes fp8_kv(const Case& c) {
  const auto is_wide = [](const report::Role& role) {
    return role.memory && role.memory->kv_dtype == "bfloat16";
  };
  if (std::ranges::none_of(c.plan.setup.roles, is_wide)) return {};
  Change change{"The KV cache in FP8, which may cost accuracy",
                {{"engine.kvcache_quant_mode", "fp8"}}};
  for (const config::Worker& worker : c.engine.workers)
    if (const std::string key = worker.key("timing.kvcache_quant_mode"); c.scenario.given(key))
      change.settings.emplace_back(key, "fp8");
  return {change};
}

Changes more_kv_memory(const Case& c) {
  const config::Capacity& capacity = c.worker.kv_cache.capacity;
  if (capacity.type == config::CapacityType::kFixed) {
    return {{c.here("A KV cache twice as large"),
             {capacity.bytes ? c.set("kv_cache.capacity.bytes", 2 * *capacity.bytes)
                             : c.set("kv_cache.capacity.blocks", 2 * c.pool.blocks)}}};
  }
  // SGLang's activations come out of what its fraction leaves.
  const double most = c.engine.backend == Backend::kSglang ? 0.9 : 0.95;
  const double now = capacity.memory_fraction.value_or(most);
  if (now + 0.01 > most) return {};
  return {{c.here(fmt::format("A memory fraction of {} in place of {}", most, now)),
           {c.set("kv_cache.capacity.memory_fraction", most)}}};
}

Changes other_capacity_policy(const Case& c) {
  if (c.engine.backend != Backend::kTrtllm) return {};
  const bool pauses = c.worker.scheduler.capacity_policy == config::CapacityPolicy::kMaxUtilization;
  return {
      {c.here(pauses ? "Admit only what can finish" : "Admit whatever fits now"),
       {c.set("scheduler.capacity_policy", pauses ? "guaranteed_no_evict" : "max_utilization")}}};
}

Changes more_reuse(const Case& c) {
  const config::KvCache& cache = c.worker.kv_cache;
  if (!c.prefills()) return {};
  if (!cache.prefix_caching)
    return {{c.here("Prefix caching"), {c.set("kv_cache.prefix_caching", true)}}};
  // Chats and traces may repeat prompts that the GPU evicts before any is hit.
  const bool is_synthetic = c.scenario.traffic.source.type == config::SourceType::kSynthetic;
  if (is_synthetic && c.summary.first_reused_tokens == 0) return {};
  const config::HostOffload& host = cache.host();
  if (host.num_host_blocks) {
    return {
        {c.here("A host cache four times as large"),
         {c.set(fmt::format("{}.num_host_blocks", cache.host_key()), 4 * *host.num_host_blocks)}}};
  }
  const std::int64_t bytes =
      std::max(4 * host.size.value_or(0), kHostBytesPerGpu * c.pool.gpus_per_worker());
  const bool shared = host.scope == config::TierScope::kClusterShared;
  return {{c.here(fmt::format("A host cache of {} {}", report::byte_size(bytes),
                              shared ? "in all" : "on each worker")),
           {c.set(fmt::format("{}.size", cache.host_key()), config::spell_bytes(bytes))}}};
}

Changes faster_tiers(const Case& c) {
  const config::KvCache& cache = c.worker.kv_cache;
  const auto faster = [&](Change& change, std::string_view tier, std::string_view name,
                          double now) {
    if (now > 0) change.settings.push_back(c.set(fmt::format("{}.{}", tier, name), 4 * now));
  };
  Change host{c.here("Links to the host cache four times as fast"), {}};
  if (const config::HostOffload& tier = cache.host(); tier.exists()) {
    faster(host, cache.host_key(), "h2d_bandwidth_gbps", tier.h2d_bandwidth_gbps);
    faster(host, cache.host_key(), "d2h_bandwidth_gbps", tier.d2h_bandwidth_gbps);
    if (tier.scope == config::TierScope::kClusterShared)
      faster(host, cache.host_key(), "shared_h2d_bandwidth_gbps", tier.shared_h2d_bandwidth_gbps);
  }
  Change storage{c.here("Reads from storage four times as fast"), {}};
  if (const config::StorageOffload& tier = cache.g3_offload; tier.exists()) {
    constexpr std::string_view kTier = "kv_cache.g3_offload";
    faster(storage, kTier, "read_bandwidth_gbps", tier.read_bandwidth_gbps);
    if (tier.scope == config::TierScope::kClusterShared)
      faster(storage, kTier, "shared_read_bandwidth_gbps", tier.shared_read_bandwidth_gbps);
  }
  return {host, storage};
}

// The scheduler.

Change with_budget(const Case& c, Tokens tokens) {
  return {fmt::format("At most {} tokens a pass in place of {}", grouped(tokens),
                      grouped(c.pool.max_batched_tokens)),
          {c.set("scheduler.max_batched_tokens", tokens)}};
}

Changes larger_budget(const Case& c) {
  if (!c.prefills() || c.tail.latency == report::Latency::kTpot) return {};
  Change change = with_budget(c, 2 * c.pool.max_batched_tokens);
  change.what = c.here(change.what);
  return {change};
}

Changes smaller_chunks(const Case& c) {
  if (!c.prefills()) return {};
  Changes changes;
  for (const int divisor : {4, 16}) {
    const Tokens tokens = std::max(kLeastBudget, c.pool.max_batched_tokens / divisor);
    if (tokens >= c.pool.max_batched_tokens) continue;
    Change& change = changes.emplace_back(with_budget(c, tokens));
    if (!c.engine.enable_chunked_prefill) {
      change.what += ", with chunked prefill";
      change.settings.emplace_back("engine.enable_chunked_prefill", "true");
    }
    // Otherwise SGLang runs a prompt's chunks back to back, and decodes wait for them all.
    if (c.engine.backend == Backend::kSglang && !c.worker.scheduler.enable_mixed_chunk) {
      change.what += ", decoding among the chunks";
      change.settings.push_back(c.set("scheduler.enable_mixed_chunk", true));
    }
    change.what = c.here(change.what);
  }
  return changes;
}

Changes more_slots(const Case& c) {
  if (c.tail.slotless_share < kLeastShare) return {};
  const int slots = 4 * c.pool.max_sequences;
  return {{c.here(fmt::format("Up to {} running requests in place of {}", grouped(slots),
                              grouped(c.pool.max_sequences))),
           {c.pool.afd ? Setting{"engine.afd.a_batch_size", std::to_string(slots)}
                       : c.set("scheduler.max_sequences", slots)}}};
}

// Around the workers.

Changes faster_link(const Case& c) {
  const double now = c.engine.kv_transfer.bandwidth_gb_per_second.value_or(0);
  Changes changes;
  for (const double factor : {2.0, 10.0}) {
    changes.push_back(
        {fmt::format("A link of {:g} GB/s in place of {:g}", factor * now, now),
         {{"engine.kv_transfer.bandwidth_gb_per_second", fmt::format("{:g}", factor * now)}}});
  }
  return changes;
}

Changes better_router(const Case& c) {
  const config::RouterPolicy now = c.scenario.router.policy;
  if (c.replicas() == 1 || now == config::RouterPolicy::kThompson) return {};
  const auto route = [&](std::string_view how, const char* policy) {
    return Change{fmt::format("Route {} in place of {}", how, name_of(now)),
                  {{"router.policy", policy}}};
  };
  Changes changes = {route("by what each worker is learnt to cost", "thompson")};
  if (now == config::RouterPolicy::kRoundRobin) {
    changes.push_back(route("by cache contents and load", "kv_router"));
    changes.push_back(route("to the least loaded worker", "least_loaded"));
  }
  return changes;
}

Changes around_slow_workers(const Case& c) {
  return c.plan.setup.has_faults ? better_router(c) : Changes{};
}

Changes more_host_workers(const Case& c) {
  Changes changes;
  const auto twice = [&](bool exists, std::string_view noun, const char* key, int now) {
    if (!exists) return;
    changes.push_back({fmt::format("{} in place of {}", counted(2 * std::int64_t{now}, noun), now),
                       {{key, std::to_string(2 * now)}}});
  };
  const config::Engine& engine = c.engine;
  twice(engine.tokenization.takes_time(), "tokenizer", "engine.tokenization.workers",
        engine.tokenization.workers);
  twice(engine.detokenization.takes_time(), "detokenizer", "engine.detokenization.workers",
        engine.detokenization.workers);
  twice(c.scenario.has_encoder(), "image encoder", "engine.workers.encoder.replicas",
        engine.encoder.replicas);
  return changes;
}

template <typename... Causes>
constexpr unsigned any_of(Causes... causes) {
  return ((1U << static_cast<unsigned>(causes)) | ...);
}

struct Rule {
  Changes (*propose)(const Case&);
  unsigned causes;
};

using enum Cause;
constexpr unsigned kShortOfKv = any_of(kKvWait, kPreemption);
constexpr unsigned kCrowded = kShortOfKv | any_of(kQueue, kOthersPrefill, kRouter);

constexpr auto kRules = std::to_array<Rule>({
    {more_workers, kCrowded | any_of(kOwnDecode, kHost, kTierLoad, kFault)},
    {readier_planner, kCrowded | any_of(kOwnDecode, kFault)},
    {shift_gpus_between_pools, kCrowded | any_of(kOwnDecode)},
    {wider_workers, kCrowded | any_of(kOwnPrefill, kOwnDecode)},
    {narrower_workers, any_of(kQueue, kOthersPrefill)},
    {fp8_kv, kShortOfKv | any_of(kTransfer, kTierLoad, kOwnDecode)},
    {more_kv_memory, kShortOfKv},
    {other_capacity_policy, kShortOfKv},
    {more_reuse, any_of(kQueue, kOwnPrefill, kOthersPrefill)},
    {faster_tiers, any_of(kTierLoad)},
    {larger_budget, any_of(kQueue, kOwnPrefill)},
    {smaller_chunks, any_of(kOthersPrefill)},
    {more_slots, any_of(kQueue)},
    {faster_link, any_of(kTransfer)},
    {better_router, kCrowded | any_of(kOwnPrefill, kTierLoad)},
    {around_slow_workers, any_of(kOwnDecode)},
    {more_host_workers, any_of(kHost)},
});

}  // namespace

std::vector<Change> propose_changes(const config::Scenario& scenario, const Plan& plan,
                                    const report::Summary& summary, const report::Tail& tail) {
  Changes changes;
  for (const report::Tail::Part& part : tail.causes) {
    if (part.share < kLeastShare && &part != &tail.causes.front()) break;
    const Case c{scenario,
                 scenario.engine,
                 plan,
                 summary,
                 tail,
                 scenario.engine.workers.at(part.pool),
                 plan.pools.at(part.pool)};
    for (const Rule& rule : kRules) {
      if ((rule.causes & any_of(part.cause)) == 0) continue;
      for (Change& change : rule.propose(c)) {
        change.cause = part.cause;
        const bool is_new = std::ranges::count(changes, change.settings, &Change::settings) == 0;
        if (is_new && !change.settings.empty()) changes.push_back(std::move(change));
      }
    }
  }
  return changes;
}

}  // namespace servecast::study
