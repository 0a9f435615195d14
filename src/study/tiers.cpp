#include "study/tiers.h"

#include <cmath>

#include "base/error.h"

namespace servecast::study {
namespace {

using config::Scenario;
using config::TierScope;
using config::Worker;

constexpr double kBytesPerGb = 1e9;

kv::WritePolicy write_policy(Backend backend, const config::KvCache& cache) {
  if (backend == Backend::kTrtllm) return kv::WritePolicy::kSwap;
  if (cache.hicache.write_policy == config::WritePolicy::kWriteBack) return kv::WritePolicy::kBack;
  return cache.hicache.write_policy == config::WritePolicy::kWriteThrough
             ? kv::WritePolicy::kThrough
             : kv::WritePolicy::kSelective;
}

double block_bytes(const config::KvCache& cache, const Pool& pool) {
  const std::int64_t bytes_per_token =
      cache.bytes_per_token
          ? *cache.bytes_per_token
          : model::cache_geometry(pool.lock_step_setup(), pool.layout).bytes_per_token();
  return static_cast<double>(bytes_per_token) * pool.block_size;
}

/// `size` holds each block once for every one of `gpus`.
std::int64_t blocks_in(const Scenario& scenario, const std::string& section, std::int64_t size,
                       double bytes_of_block, int gpus) {
  const double blocks = std::floor(static_cast<double>(size) / (bytes_of_block * gpus));
  if (blocks < 1)
    fail_usage("{} is {} bytes, less than the {:.0f} of one block; give a unit, as in 256GiB",
               scenario.where(section + ".size"), size, bytes_of_block * gpus);
  return static_cast<std::int64_t>(blocks);
}

bool same_pool(const kv::TierSettings& a, const kv::TierSettings& b) {
  return a.blocks == b.blocks && a.down.shared_bytes_per_second == b.down.shared_bytes_per_second &&
         a.up.shared_bytes_per_second == b.up.shared_bytes_per_second;
}

}  // namespace

std::optional<kv::OffloadSettings> size_tiers(const Scenario& scenario, const Worker& worker,
                                              const Pool& pool) {
  const config::KvCache& cache = worker.kv_cache;
  const config::HostOffload& host = cache.host();
  if (!host.exists()) return std::nullopt;
  const std::string key = worker.key(cache.host_key());
  if (pool.state.state_blocks > 0)
    fail_usage(
        "{} cannot serve this model: a tier holds the KV of tokens, and without the recurrent "
        "state that goes with it a request would compute them again",
        scenario.where(key));
  kv::OffloadSettings offload{.block_bytes = block_bytes(cache, pool),
                              .write = write_policy(scenario.engine.backend, cache)};
  const int gpus_per_rank = pool.layout.gpus() / pool.layout.attention_data;
  const bool shared = host.scope == TierScope::kClusterShared;
  offload.host = {
      .blocks = host.size ? blocks_in(scenario, key, *host.size, offload.block_bytes,
                                      shared ? gpus_per_rank : pool.layout.gpus())
                          : host.num_host_blocks.value_or(0),
      .shared = shared,
      .down = {host.d2h_bandwidth_gbps * kBytesPerGb, host.shared_d2h_bandwidth_gbps * kBytesPerGb},
      .up = {host.h2d_bandwidth_gbps * kBytesPerGb, host.shared_h2d_bandwidth_gbps * kBytesPerGb},
      .latency = from_ms(host.latency_to_first_byte_ms)};
  if (cache.kvcr)
    offload.peers = {cache.kvcr->bandwidth_gbps * kBytesPerGb,
                     from_ms(cache.kvcr->latency_to_first_byte_ms), gpus_per_rank};
  const config::StorageOffload& storage = cache.g3_offload;
  if (!storage.exists()) return offload;
  offload.storage = {.blocks = storage.size
                                   ? blocks_in(scenario, worker.key("kv_cache.g3_offload"),
                                               *storage.size, offload.block_bytes, gpus_per_rank)
                                   : storage.num_g3_blocks.value_or(0),
                     .shared = storage.scope == TierScope::kClusterShared,
                     .down = {storage.write_bandwidth_gbps * kBytesPerGb,
                              storage.shared_write_bandwidth_gbps * kBytesPerGb},
                     .up = {storage.read_bandwidth_gbps * kBytesPerGb,
                            storage.shared_read_bandwidth_gbps * kBytesPerGb},
                     .latency = from_ms(storage.latency_to_first_byte_ms)};
  return offload;
}

void check_shared_tiers(const Scenario& scenario, std::span<const Pool> pools) {
  const Pool& prefill = pools.front();
  const Pool& decode = pools.back();
  if (pools.size() < 2 || !prefill.offload || !decode.offload) return;
  const bool same_blocks = prefill.block_size == decode.block_size &&
                           prefill.offload->block_bytes == decode.offload->block_bytes &&
                           prefill.layout.tensor == decode.layout.tensor &&
                           prefill.layout.pipeline == decode.layout.pipeline;
  const auto check = [&](std::string_view section, const kv::TierSettings& first,
                         const kv::TierSettings& second) {
    if (!first.shared || !second.shared) return;
    const std::string where = scenario.where(scenario.engine.workers.back().key(section));
    if (!same_blocks)
      fail_usage(
          "{} is shared with prefill, whose blocks differ; give both pools the same block_size, "
          "bytes_per_token, tensor and pipeline",
          where);
    if (!same_pool(first, second))
      fail_usage("{} is shared with prefill; give both the same size and shared bandwidths", where);
  };
  check(scenario.engine.workers.back().kv_cache.host_key(), prefill.offload->host,
        decode.offload->host);
  check("kv_cache.g3_offload", prefill.offload->storage.value_or(kv::TierSettings{}),
        decode.offload->storage.value_or(kv::TierSettings{}));
}

}  // namespace servecast::study
