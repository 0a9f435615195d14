#include "study/state_cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "model/no_room.h"

namespace servecast::study {
namespace {

using config::Scenario;
using config::Worker;
using model::CacheGeometry;

/// Where no layer keeps the whole context, blocks still have to stand for tokens. This many tokens
/// then cost as much as one state.
constexpr std::int64_t kTokensPerState = std::int64_t{1} << 20;
/// vLLM's kernels for compressed attention take no other size.
constexpr Tokens kCompressedBlockSize = 256;

std::int64_t fixed_bytes(const CacheGeometry& cache) {
  return cache.state_bytes + cache.window * cache.window_bytes_per_token;
}

class StateSizer {
 public:
  StateSizer(const Scenario& scenario, const Worker& worker, Pool& pool)
      : scenario_(scenario),
        worker_(worker),
        written_(worker.kv_cache.state_cache),
        pool_(pool),
        given_(scenario.given(worker.key("kv_cache.state_cache"))),
        native_(scenario.engine.rules == config::RuleSet::kNative) {}

  void size() {
    if (given_ || (native_ && pool_.setup)) {
      CacheGeometry cache = geometry();
      if (fixed_bytes(cache) > 0) {
        if (!native_ && !written_.bytes_per_request) pad_as_aisimulate(cache);
        fill_pool(cache);
      } else if (given_) {
        refuse("state_cache",
               "the model has no recurrent or sliding-window layers; remove this, or give "
               "bytes_per_request");
      } else if (pool_.memory && pool_.memory->cache.window > 0) {
        pool_.blocks = std::max<std::int64_t>(1, blocks_in(*pool_.memory, cache));
      }
    }
    if (const std::optional<Tokens> unit = worker_.kv_cache.prefix_match_unit) {
      if (!pool_.state.any()) refuse("prefix_match_unit", "needs kv_cache.state_cache");
      if (pool_.block_size % *unit != 0)
        refuse("prefix_match_unit",
               "must divide the block size, " + std::to_string(pool_.block_size));
      pool_.state.match_unit = *unit;
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view key, std::string_view cause) const {
    fail_usage("{}: {}", scenario_.where(worker_.key("kv_cache." + std::string(key))), cause);
  }

  CacheGeometry geometry() const {
    CacheGeometry cache;
    if (pool_.setup) {
      cache = model::cache_geometry(with_formats(*pool_.setup), pool_.layout);
    } else if (!written_.bytes_per_request || !worker_.kv_cache.bytes_per_token) {
      refuse("state_cache", "needs bytes_per_request and kv_cache.bytes_per_token here");
    }
    // A window that no request outgrows is the whole context.
    if (!given_ && cache.window >= pool_.context_length)
      cache = {.full_bytes_per_token = cache.bytes_per_token(), .state_bytes = cache.state_bytes};
    if (!written_.bytes_per_request) return cache;
    return {.full_bytes_per_token = cache.full_bytes_per_token,
            .state_bytes = *written_.bytes_per_request};
  }

  /// A model whose cache, in the usual formats, is as large as this one's in those written.
  model::Setup with_formats(model::Setup setup) const {
    using Mamba = config::MambaCacheDtype;
    using Indexer = config::IndexerCacheDtype;
    const Mamba mamba = written_.mamba_cache_dtype.value_or(Mamba::kAuto);
    const Indexer indexer = written_.indexer_cache_dtype.value_or(Indexer::kAuto);
    if (written_.bytes_per_request && (mamba != Mamba::kAuto || indexer != Indexer::kAuto))
      refuse("state_cache", "give bytes_per_request or a format, not both");
    if (mamba != Mamba::kAuto && setup.model.recurrent.layers == 0)
      refuse("state_cache.mamba_cache_dtype", "the model has no recurrent layers; remove this");
    if (indexer != Indexer::kAuto && setup.model.indexer.heads == 0)
      refuse("state_cache.indexer_cache_dtype", "the model has no indexer; remove this");
    // The format is that of the convolution's past inputs; the state matrix stays FP32.
    if (mamba == Mamba::kFloat32)
      setup.model.recurrent.conv_kernel += setup.model.recurrent.conv_kernel - 1;
    // Half a byte a value and a scale per 32, in place of a byte a value and 4 of scale.
    int& key_bytes = setup.model.indexer.head_dim;
    if (indexer == Indexer::kMxfp4) key_bytes = key_bytes / 2 + key_bytes / 32 - 4;
    return setup;
  }

  /// Windows count as a fixed state, and a block grows until one layer's holds one layer's state.
  void pad_as_aisimulate(CacheGeometry& cache) {
    const model::Architecture model = pool_.lock_step_setup().model;
    cache = {.full_bytes_per_token = cache.full_bytes_per_token, .state_bytes = fixed_bytes(cache)};
    int layers = 0;
    for (const model::Attention& group : model.attention) {
      layers += group.layers;
      if (group.stride > 1 && !scenario_.given(worker_.key("kv_cache.block_size")))
        pool_.block_size = kCompressedBlockSize;
    }
    if (model.recurrent.layers == 0 || cache.full_bytes_per_token == 0) return;
    const std::int64_t page = pool_.block_size * ceil_div<std::int64_t>(token_bytes(cache), layers);
    const std::int64_t pages = ceil_div(cache.state_bytes, model.recurrent.layers * page);
    if (pages * pool_.block_size > kMaxRequestTokens)
      refuse("bytes_per_token", "is too small for any block to hold a state");
    pool_.block_size *= static_cast<Tokens>(pages);
    cache.state_bytes = model.recurrent.layers * pages * page;
  }

  static std::int64_t model_token_bytes(const CacheGeometry& cache) {
    if (cache.full_bytes_per_token > 0) return cache.full_bytes_per_token;
    return ceil_div(fixed_bytes(cache), kTokensPerState);
  }

  std::int64_t token_bytes(const CacheGeometry& cache) const {
    return worker_.kv_cache.bytes_per_token.value_or(model_token_bytes(cache));
  }

  std::int64_t blocks_in(const model::Memory& memory, const CacheGeometry& cache) const {
    const std::int64_t blocks = memory.kv_bytes / token_bytes(cache) / pool_.block_size;
    return runs_native_vllm(scenario_.engine) ? blocks - 1 : blocks;  // less its placeholder
  }

  double pool_blocks(const CacheGeometry& cache, double block_bytes) const {
    const config::KvCache& written = worker_.kv_cache;
    if (pool_.memory) return blocks_in(*pool_.memory, cache);
    if (written.capacity.bytes) return *written.capacity.bytes / block_bytes;
    if (written.bytes_per_token || cache.full_bytes_per_token > 0) return pool_.blocks;
    // The user's blocks are those of the window layers or, without any, whole states.
    const double bytes = cache.window > 0 ? 1.0 * pool_.block_size * cache.window_bytes_per_token
                                          : 1.0 * cache.state_bytes;
    return pool_.blocks * bytes / block_bytes;
  }

  void fill_pool(const CacheGeometry& cache) {
    const std::int64_t bytes_per_token = token_bytes(cache);
    const auto blocks_of = [&](std::int64_t bytes) {
      return ceil_div<std::int64_t>(ceil_div(bytes, bytes_per_token), pool_.block_size);
    };
    const double block_bytes = 1.0 * pool_.block_size * bytes_per_token;
    pool_.blocks = static_cast<std::int64_t>(std::min(pool_blocks(cache, block_bytes), 1e12));
    const config::Source& source = scenario_.traffic.source;
    const bool hashed =
        source.type == config::SourceType::kTrace && source.format != TraceFormat::kMooncakeDelta;
    pool_.state = {.state_blocks = blocks_of(cache.state_bytes),
                   .window = static_cast<Tokens>(cache.window),
                   .window_blocks_per_token = cache.window_bytes_per_token / block_bytes,
                   .prompt_unit = hashed ? source.block_size : 1};
    if (pool_.state.state_blocks >= pool_.blocks)
      throw model::NoRoom(
          Error::Kind::kUsage,
          fmt::format("{}: {} blocks cannot hold a request, whose state alone takes {}; give the "
                      "cache more memory",
                      scenario_.where(worker_.key("kv_cache.capacity")), pool_.blocks,
                      pool_.state.state_blocks));
    pool_.state_report = {.source = written_.bytes_per_request ? "overridden" : "inferred",
                          .bytes_per_request = fixed_bytes(cache),
                          .state_blocks = blocks_of(fixed_bytes(cache)),
                          .block_size = pool_.block_size,
                          .kv_bytes_per_token = bytes_per_token};
  }

  const Scenario& scenario_;
  const Worker& worker_;
  const config::StateCache& written_;
  Pool& pool_;
  bool given_;
  bool native_;
};

}  // namespace

void size_state_cache(const Scenario& scenario, const Worker& worker, Pool& pool) {
  StateSizer(scenario, worker, pool).size();
}

}  // namespace servecast::study
