#include "base/error.h"
#include "config/cross_checks.h"

namespace servecast::config {
namespace {

void check_size(const Scenario& scenario, const std::string& section, std::string_view blocks_name,
                std::optional<std::int64_t> blocks, std::optional<std::int64_t> size) {
  if (scenario.given(section) && blocks.has_value() == size.has_value())
    fail_usage("{} needs exactly one of {} and size", scenario.where(section), blocks_name);
  if (size == kUnreadableSize)
    fail_usage("{} must be a size such as 256GiB or 1.5TB, not {}",
               scenario.where(section + ".size"),
               scenario.written.find_path(section + ".size")->describe());
}

void check_kvcr(const Scenario& scenario, const Worker& worker) {
  const HostOffload& host = worker.kv_cache.host();
  const std::string where = scenario.where(worker.key("kv_cache.kvcr"));
  if (!host.is_sized() || host.scope != TierScope::kPrivate)
    fail_usage("{} needs a kv_cache.host_offload of scope dp_rank_local to pull from", where);
  if (worker.role == Role::kDecode)
    fail_usage("{} would have no effect: a decode worker is sent its prompts' KV", where);
}

}  // namespace

void check_tiers(const Scenario& scenario, const Worker& worker) {
  const KvCache& cache = worker.kv_cache;
  const std::string hicache = worker.key("kv_cache.hicache");
  const std::string offload = worker.key("kv_cache.host_offload");
  const std::string storage = worker.key("kv_cache.g3_offload");
  check_size(scenario, offload, "num_host_blocks", cache.host_offload.num_host_blocks,
             cache.host_offload.size);
  check_size(scenario, hicache, "num_host_blocks", cache.hicache.host.num_host_blocks,
             cache.hicache.host.size);
  check_size(scenario, storage, "num_g3_blocks", cache.g3_offload.num_g3_blocks,
             cache.g3_offload.size);
  if (scenario.given(hicache) && scenario.engine.backend != Backend::kSglang)
    fail_usage("{} is SGLang's; other backends take kv_cache.host_offload",
               scenario.where(hicache));
  if (scenario.given(hicache) && scenario.given(offload))
    fail_usage("{} and kv_cache.host_offload are the same tier; give one of them",
               scenario.where(hicache));
  if (cache.g3_offload.exists() && !cache.host().exists())
    fail_usage("{} needs kv_cache.host_offload: blocks reach storage through the host",
               scenario.where(storage));
  if (cache.kvcr) check_kvcr(scenario, worker);
  if (!cache.host().exists()) return;
  const std::string where = scenario.where(worker.key(cache.host_key()));
  if (!cache.prefix_caching)
    fail_usage("{} would have no effect without kv_cache.prefix_caching", where);
  if (scenario.engine.backend == Backend::kSglang && scenario.engine.rules == RuleSet::kNative &&
      worker.role == Role::kDecode && !cache.decode_radix_cache)
    fail_usage(
        "{} would have no effect: without kv_cache.decode_radix_cache this pool caches nothing",
        where);
}

}  // namespace servecast::config
