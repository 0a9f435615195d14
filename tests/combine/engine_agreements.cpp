#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "combine/agreements.h"
#include "model/catalogue.h"
#include "model/layout.h"
#include "model/weights.h"

namespace servecast::combine {
namespace {

model::Architecture model_of(const Draft& scenario) {
  return model::find_model(scenario.text("engine.model")).value_or(model::Architecture{});
}

bool runs_sglang(const Draft& scenario) { return scenario.text("engine.backend") == "sglang"; }

std::int64_t block_size_of(const Draft& scenario, const Draft& pool) {
  return pool.count("kv_cache.block_size", runs_sglang(scenario) ? 1 : 32);
}

/// tables.store has one GPU, and few shapes.
void agree_on_tables(const Draft& scenario, RandomStream& dice) {
  std::vector<Draft> timings = {scenario.at("engine")};
  for (const Draft& pool : pools_of(scenario)) timings.push_back(pool.at("timing"));
  if (std::ranges::none_of(timings, [](const Draft& timing) {
        return timing.text("estimation_mode") == "op_level";
      }))
    return;
  scenario.set("engine.hardware", "h200");
  for (const Draft& pool : pools_of(scenario)) pool.drop("hardware");
  if (dice.below(2) == 0) scenario.set("engine.model", "Qwen/Qwen3-30B-A3B");
  scenario.supply("engine.database_mode", "HYBRID");
  for (const Draft& timing : timings)
    if (timing.text("database_mode") == "SILICON")
      for (const Draft& any : timings) any.set("fallback_policy", "allow");
}

/// host-profile.json has one model and one size.
void agree_on_images(const Draft& scenario, RandomStream& dice) {
  const Draft images = scenario.at("traffic.source.images");
  const bool has_images = scenario.has("traffic.source.images");
  if (!has_images) scenario.drop("engine.workers.encoder");
  if (has_images)
    scenario.set("engine.model", dice.below(2) == 0 ? "Qwen3-VL-30B-A3B" : "Qwen3-VL-2B");
  for (const Draft& host : {pools_of(scenario).front(), scenario.at("engine.workers.encoder")}) {
    if (!has_images) host.drop("frontend.measured_for");
    if (has_images && host.has("host_profile")) host.drop("frontend");
    if (!has_images || !(host.has("host_profile") || host.has("frontend.measured_for"))) continue;
    scenario.set("engine.model", "Qwen/Qwen3-VL-2B-Instruct");
    for (const char* key : {"count", "min_pixels", "max_pixels"}) images.drop(key);
    for (const char* key : {"height", "width"}) images.set(key, 64);
    if (!host.has("frontend.measured_for")) continue;
    images.drop("encoding");
    host.set("frontend.measured_for.height", 64);
  }
}

void agree_on_speculation(const Draft& scenario, RandomStream& dice) {
  const Draft drafter = scenario.at("engine.speculation");
  if (!scenario.has("engine.speculation")) return;
  scenario.drop("engine.nextn");
  const std::int64_t drafts = drafter.count("num_speculative_tokens", 3);
  for (const char* alias : {"depth", "num_speculative_tokens", "num_draft_tokens"})
    if (drafter.at("params").has(alias)) drafter.at("params").set(alias, drafts);
  if (!drafter.has("params")) drafter.set("num_speculative_tokens", drafts);
  keep_one(drafter, "expected_accepted_tokens", "acceptance_rates", "0.8", dice);
  if (const Value* rates = drafter.find("acceptance_rates")) {
    Value resized = *rates;
    resized.items.resize(drafts, rates->items.back());
    drafter.set("acceptance_rates", resized);
  }
  if (drafter.text("kind") == "draft_model") drafter.supply("draft_model_path", "Qwen/Qwen3-0.6B");
}

void agree_on_afd(const Draft& scenario, RandomStream& /*dice*/) {
  const Draft afd = scenario.at("engine.afd");
  if (afd.has("combined_with_pd"))
    afd.set("combined_with_pd", Value::of_bool(has_two_pools(scenario)));
  if (!model_of(scenario).is_moe()) afd.drop("f_moe_ep_size");
}

/// Pools that share a tier need the same blocks.
void agree_on_sharing(const Draft& scenario, RandomStream& dice) {
  const std::vector<Draft> pools = pools_of(scenario);
  if (pools.size() == 1) return;
  for (const char* tier : {"host_offload", "hicache", "g3_offload"}) {
    const std::string scope = fmt::format("kv_cache.{}.scope", tier);
    if (pools[0].text(scope) != "cluster_shared") continue;
    if (scenario.text("engine.mode") == "afd" || dice.below(2) == 0) {
      for (const char* any : {"host_offload", "hicache", "g3_offload"})
        pools[1].at("kv_cache").at(any).drop("scope");
      return;
    }
    pools[0].supply("kv_cache.block_size", "16");
    pools[0].supply("kv_cache.bytes_per_token", "100000");
    pools[0].supply("parallelism.tensor", "1");
    for (const char* part : {"kv_cache", "parallelism"}) pools[1].set(part, *pools[0].find(part));
    return;
  }
}

void agree_on_layout(const Draft& scenario, RandomStream& dice) {
  const model::Architecture model = model_of(scenario);
  const bool is_open = scenario.text("engine.defaults") == "backend";
  for (const Draft& pool : pools_of(scenario)) {
    if (model::weights_bytes(model, {}) > 70e9) pool.set("kv_cache.capacity.type", "fixed");
    const Draft sizes = pool.at("parallelism");
    const auto size = [&](const char* key) { return static_cast<int>(sizes.count(key, 1)); };
    const int gpus = size("tensor") * size("attention_data") * size("prefill_context");
    if (size("tensor") % size("decode_context") != 0 || !model.has_latent_attention())
      sizes.drop("decode_context");
    if (!model.is_moe() || (is_open && !sizes.has("tensor"))) {
      sizes.drop("moe_tensor");
      sizes.drop("moe_expert");
    } else if (is_open && dice.below(2) == 0) {
      sizes.drop("moe_expert");
      if (gpus % size("moe_tensor") != 0) sizes.drop("moe_tensor");
    } else {
      const int split = gpus % size("moe_tensor") == 0 ? size("moe_tensor") : 1;
      sizes.set("moe_tensor", split);
      sizes.set("moe_expert", gpus / split);
    }
  }
}

void agree_on_state(const Draft& scenario, RandomStream& /*dice*/) {
  const model::Architecture model = model_of(scenario);
  for (const Draft& pool : pools_of(scenario)) {
    const Draft cache = pool.at("kv_cache");
    const Draft state = cache.at("state_cache");
    const bool is_recurrent = model.recurrent.layers > 0;
    if (!is_recurrent) state.drop("mamba_cache_dtype");
    if (!is_recurrent || model.indexer.heads == 0) state.drop("indexer_cache_dtype");
    if (state.has("mamba_cache_dtype") || state.has("indexer_cache_dtype"))
      state.drop("bytes_per_request");
    if (!cache.has("state_cache") || cache.count("block_size", 1) % 4 != 0)
      cache.drop("prefix_match_unit");
    if (!is_recurrent && !cache.has("state_cache")) continue;
    for (const char* tier : {"host_offload", "hicache", "g3_offload", "kvcr"}) cache.drop(tier);
  }
}

/// Counts of blocks are drawn in tokens, so that caches are tight whatever the block.
void agree_on_capacity(const Draft& scenario, RandomStream& dice) {
  const bool has_large_state = model_of(scenario).recurrent.layers > 0;
  for (const Draft& pool : pools_of(scenario)) {
    const Draft cache = pool.at("kv_cache");
    if (cache.text("capacity.type") == "fixed")
      keep_one(cache, "capacity.blocks", "capacity.bytes", "2000", dice);
    if (cache.has("capacity.bytes")) {
      cache.supply("block_size", "16");
      cache.set("bytes_per_token", cache.count("bytes_per_token", 100'000));
    }
    for (const char* key : {"capacity.blocks", "host_offload.num_host_blocks",
                            "hicache.num_host_blocks", "g3_offload.num_g3_blocks"})
      if (cache.has(key)) cache.set(key, cache.count(key, 0) / block_size_of(scenario, pool) + 1);
    for (const char* key : {"capacity.blocks", "capacity.bytes"})
      if (cache.has(key) && has_large_state) cache.set(key, 60 * cache.count(key, 0));
  }
}

void agree_on_tiers(const Draft& scenario, RandomStream& dice) {
  const std::vector<Draft> pools = pools_of(scenario);
  for (const Draft& pool : pools) {
    RandomStream same_for_all = dice;
    const Draft cache = pool.at("kv_cache");
    if (!runs_sglang(scenario)) cache.drop("hicache");
    if (cache.has("hicache")) cache.drop("host_offload");
    const char* name = cache.has("hicache") ? "hicache" : "host_offload";
    const Draft host = cache.at(name);
    if (!cache.has(name) || host.text("scope") == "cluster_shared" || &pool != pools.data())
      cache.drop("kvcr");
    if (!cache.has(name)) {
      cache.drop("g3_offload");
      continue;
    }
    keep_one(host, "num_host_blocks", "size", "100", same_for_all);
    if (cache.has("g3_offload"))
      keep_one(cache.at("g3_offload"), "num_g3_blocks", "size", "1000", same_for_all);
    cache.drop("prefix_caching");
    cache.set("decode_radix_cache", "true");
  }
}

void agree_on_scheduling(const Draft& scenario, RandomStream& /*dice*/) {
  for (const Draft& pool : pools_of(scenario)) {
    const Draft scheduler = pool.at("scheduler");
    if (!runs_sglang(scenario) && scheduler.text("policy", "fcfs") != "fcfs")
      scheduler.set("policy", "priority");
    if (scheduler.count("batch_wait_timeout_iters", 0) > 0) {
      scheduler.supply("batch_wait_max_tokens_ratio", "0.5");
    } else {
      scheduler.drop("batch_wait_max_tokens_ratio");
    }
  }
}

void agree_on_bandit(const Draft& scenario, RandomStream& /*dice*/) {
  const Draft keys = scenario.at("router.thompson_nat.infrastructure");
  if (scenario.text("router.policy") != "thompson_nat") return;
  for (const Draft& pool : pools_of(scenario)) {
    if (keys.has("block_size")) keys.set("block_size", pool.count("kv_cache.block_size", 0));
    if (keys.count("min_workers", 1) > pool.count("parallelism.replicas", 1))
      keys.drop("min_workers");
  }
  if (keys.count("block_size", 0) == 0 || has_two_pools(scenario)) keys.drop("block_size");
}

void agree_on_faults(const Draft& scenario, RandomStream& dice) {
  const std::vector<Draft> pools = pools_of(scenario);
  for (const Draft& fault : scenario.items("faults")) {
    const std::size_t pool = dice.below(pools.size());
    if (pools.size() > 1) fault.set("role", pool == 0 ? "prefill" : "decode");
    if (pools.size() == 1 && fault.has("role")) fault.set("role", "aggregated");
    fault.set("worker", fault.count("worker", 0) % pools[pool].count("parallelism.replicas", 1));
    keep_one(fault, "down_seconds", "slowdown", "0.2", dice);
    if (!fault.has("slowdown")) fault.drop("duration_seconds");
  }
}

void agree_on_planner(const Draft& scenario, RandomStream& /*dice*/) {
  const Draft planner = scenario.at("planner");
  if (planner.text("target") != "sla") return;
  if (planner.text("enable_throughput_scaling") == "false")
    planner.set("enable_load_scaling", "true");
  scenario.supply("evaluation.sla.ttft_ms", "100");
  scenario.supply("evaluation.sla.itl_ms", "12");
}

}  // namespace

std::span<const Agreement> engine_agreements() {
  static constexpr auto kAll = std::to_array<Agreement>(
      {agree_on_tables, agree_on_images, agree_on_speculation, agree_on_afd, agree_on_sharing,
       agree_on_layout, agree_on_state, agree_on_capacity, agree_on_tiers, agree_on_scheduling,
       agree_on_bandit, agree_on_faults, agree_on_planner});
  return kAll;
}

}  // namespace servecast::combine
