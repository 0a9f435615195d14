#include <array>

#include "config/byte_size.h"
#include "config/fields/row.h"
#include "config/fields/tiers.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr double kMaxBlocks = 1e12;
constexpr double kMaxGbPerSecond = 1e6;

/// The rows of one section, which `kSection` picks from a role's cache.
template <auto kSection>
struct Rows {
  static auto& of(const Scope& scope) { return kSection(scope.worker->kv_cache); }

  template <auto kMember>
  static constexpr Slot kInto = {
      [](const Scope& scope, const Value& value) { slot::store(of(scope).*kMember, value); },
      [](const Scope& scope) { return slot::load(of(scope).*kMember); }};

  static constexpr Slot kSize = {[](const Scope& scope, const Value& value) {
                                   of(scope).size =
                                       parse_bytes(value.text).value_or(kUnreadableSize);
                                 },
                                 [](const Scope& scope) {
                                   const std::optional<std::int64_t> size = of(scope).size;
                                   return size ? Value::of_text(spell_bytes(*size)) : Value{};
                                 }};

  static constexpr Condition kSized = {"a tier that has a size",
                                       [](const Scope& scope) { return of(scope).is_sized(); }};
  static constexpr Condition kShared = {"a tier of scope cluster_shared", [](const Scope& scope) {
                                          return of(scope).is_sized() &&
                                                 of(scope).scope == TierScope::kClusterShared;
                                        }};

  template <auto kMember>
  static constexpr Field rate(std::string_view path, std::string_view by_default, Condition when,
                              std::string_view help) {
    return number(path, 0, kMaxGbPerSecond, help)
        .by_default(by_default)
        .only(when)
        .into(kInto<kMember>);
  }
  template <auto kMember>
  static constexpr Field latency(std::string_view path, std::string_view by_default) {
    return number(path, 0, 1e6, "Delay of each transfer.")
        .by_default(by_default)
        .only(kSized)
        .into(kInto<kMember>);
  }
};

/// The same rows go under two names.
template <typename R>
constexpr auto host_rows(const std::array<std::string_view, 8>& paths) {
  return std::to_array<Field>({
      integer(paths[0], 1, kMaxBlocks, "Blocks in host memory, for each rank or in all if shared.")
          .into(R::template kInto<&HostOffload::num_host_blocks>),
      text(paths[1],
           "In place of blocks: host memory of each worker, or in all if shared, such as 256GiB; 0 "
           "for none.")
          .into(R::kSize),
      choice(paths[2], "dp_rank_local cluster_shared", "A pool for each rank, or one for all.")
          .by_default("dp_rank_local")
          .only(R::kSized)
          .into(R::template kInto<&HostOffload::scope>),
      R::template rate<&HostOffload::d2h_bandwidth_gbps>(
          paths[3], "32", R::kSized, "GB/s from each GPU to the host; 0 for no limit."),
      R::template rate<&HostOffload::h2d_bandwidth_gbps>(paths[4], "32", R::kSized, "GB/s back."),
      R::template rate<&HostOffload::shared_d2h_bandwidth_gbps>(
          paths[5], "80", R::kShared,
          "GB/s into the pool, of all ranks together. Like every rate, it counts one GPU's shard "
          "of a "
          "block: divide the pool's real rate by the GPUs of a rank."),
      R::template rate<&HostOffload::shared_h2d_bandwidth_gbps>(paths[6], "80", R::kShared,
                                                                "GB/s out of it."),
      R::template latency<&HostOffload::latency_to_first_byte_ms>(paths[7], "0"),
  });
}

HostOffload& host_of(KvCache& cache) { return cache.host_offload; }
HostOffload& hicache_of(KvCache& cache) { return cache.hicache.host; }
StorageOffload& storage_of(KvCache& cache) { return cache.g3_offload; }

using Storage = Rows<storage_of>;

constexpr auto kHostOffloadFields = host_rows<Rows<host_of>>({
    "kv_cache.host_offload.num_host_blocks",
    "kv_cache.host_offload.size",
    "kv_cache.host_offload.scope",
    "kv_cache.host_offload.d2h_bandwidth_gbps",
    "kv_cache.host_offload.h2d_bandwidth_gbps",
    "kv_cache.host_offload.shared_d2h_bandwidth_gbps",
    "kv_cache.host_offload.shared_h2d_bandwidth_gbps",
    "kv_cache.host_offload.latency_to_first_byte_ms",
});
constexpr auto kHiCacheFields = host_rows<Rows<hicache_of>>({
    "kv_cache.hicache.num_host_blocks",
    "kv_cache.hicache.size",
    "kv_cache.hicache.scope",
    "kv_cache.hicache.d2h_bandwidth_gbps",
    "kv_cache.hicache.h2d_bandwidth_gbps",
    "kv_cache.hicache.shared_d2h_bandwidth_gbps",
    "kv_cache.hicache.shared_h2d_bandwidth_gbps",
    "kv_cache.hicache.latency_to_first_byte_ms",
});

constexpr auto kStorageFields = std::to_array<Field>({
    integer("kv_cache.g3_offload.num_g3_blocks", 1, kMaxBlocks,
            "Blocks in storage, for each worker or in all if shared.")
        .into(Storage::kInto<&StorageOffload::num_g3_blocks>),
    text("kv_cache.g3_offload.size",
         "In place of blocks: the same in bytes, such as 4TiB; 0 for none.")
        .into(Storage::kSize),
    choice("kv_cache.g3_offload.scope", "worker_local cluster_shared",
           "A pool for each worker, or one for all.")
        .by_default("worker_local")
        .only(Storage::kSized)
        .into(Storage::kInto<&StorageOffload::scope>),
    Storage::rate<&StorageOffload::read_bandwidth_gbps>(
        "kv_cache.g3_offload.read_bandwidth_gbps", "10", Storage::kSized,
        "GB/s from storage to each worker's host, counting one GPU's shard of a block; 0 for no "
        "limit."),
    Storage::rate<&StorageOffload::write_bandwidth_gbps>("kv_cache.g3_offload.write_bandwidth_gbps",
                                                         "10", Storage::kSized, "GB/s back."),
    Storage::rate<&StorageOffload::shared_read_bandwidth_gbps>(
        "kv_cache.g3_offload.shared_read_bandwidth_gbps", "80", Storage::kShared,
        "GB/s out of the pool, of all workers together, counting one GPU's shard of a block."),
    Storage::rate<&StorageOffload::shared_write_bandwidth_gbps>(
        "kv_cache.g3_offload.shared_write_bandwidth_gbps", "80", Storage::kShared, "GB/s into it."),
    Storage::latency<&StorageOffload::latency_to_first_byte_ms>(
        "kv_cache.g3_offload.latency_to_first_byte_ms", "0.1"),
});

constexpr Slot kWritePolicy = {
    [](const Scope& scope, const Value& value) {
      slot::store(scope.worker->kv_cache.hicache.write_policy, value);
    },
    [](const Scope& scope) { return slot::load(scope.worker->kv_cache.hicache.write_policy); }};

constexpr auto kKvcr = std::to_array<Field>({
    number("latency_to_first_byte_ms", 0, 1e6, "Delay of each pull.")
        .by_default("1")
        .into(kIn<&Kvcr::latency_to_first_byte_ms>),
    number("bandwidth_gbps", 0, kMaxGbPerSecond, "GB/s out of one rank; 0 for no limit.")
        .by_default("50")
        .into(kIn<&Kvcr::bandwidth_gbps>),
});

constexpr auto kOtherFields = std::to_array<Field>({
    mapping("kv_cache.kvcr", kKvcr,
            "Pull a prefix from the host memory of another rank, which the router names.")
        .into(kAt<&KvCache::kvcr>),
    choice("kv_cache.hicache.write_policy", "write_through write_through_selective write_back",
           "Copy blocks to the host once computed, once cached twice, or as the GPU evicts them.")
        .by_default("write_through")
        .only(Rows<hicache_of>::kSized)
        .into(kWritePolicy),
    choice("kv_cache.host_offload.connector", "offloading_v0_24", "Which of vLLM's connectors.")
        .later("offloading_v0_32 simple_cpu_v0_32")
        .by_default("offloading_v0_24")
        .only(Rows<host_of>::kSized)
        .not_yet(),
});

}  // namespace

std::span<const Field> host_offload_fields() { return kHostOffloadFields; }
std::span<const Field> hicache_fields() { return kHiCacheFields; }
std::span<const Field> storage_fields() { return kStorageFields; }
std::span<const Field> other_tier_fields() { return kOtherFields; }

}  // namespace servecast::config
