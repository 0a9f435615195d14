#pragma once

#include <cstdint>

#include "base/random.h"
#include "kv/block_pool.h"
#include "workload/request.h"

namespace servecast::engine {

/// A request inside one rank. Its counts run ahead of the GPU: they include the passes that are
/// planned and not yet finished.
struct Sequence {
  workload::RequestId id = 0;
  std::uint32_t session = 0;
  workload::Path tokens;
  Tokens prompt = 0;
  Tokens limit = 0;  ///< the tokens that it will generate here
  Tokens generated = 0;
  Tokens computed = 0;  ///< tokens with KV
  std::int32_t blocks = 0;
  /// TensorRT-LLM: the blocks that it will hold by its end.
  std::int32_t claim = 0;
  /// SGLang: the tokens of a finished prefill that are yet to enter the radix tree.
  Tokens uninserted = 0;
  std::int32_t priority = 0;
  kv::LeaseId lease = 0;

  /// Ascends through the running requests, and through those reserved for a hand-off.
  std::uint64_t order = 0;
  /// The last pass in which it got a token, not counting a `SteadyBatch`'s.
  std::int64_t last_pass = -1;
  RandomStream acceptance{0, ""};

  /// Its dealings with the tiers below the GPU, in blocks.
  struct Offload {
    std::int32_t offered = 0;  ///< the leading ones that need no more storing
    std::int32_t gpu_hit = 0;  ///< those that were on the GPU when it began to load the rest
    std::int32_t read = 0;     ///< from storage
    std::uint8_t reads = 0;
    bool asleep = false;  ///< parked, until there is news of a transfer
    bool loading = false;
    /// It has blocks to store in a later pass.
    bool owes_store = false;
    /// It has taken blocks whose former owner's copy is still under way.
    bool fenced = false;
  } offload;

  bool output_is_shared = false;
  bool has_lease = false;
  bool running = false;
  bool was_preempted = false;
  /// It has had a token since it was admitted, or its KV arrived whole from elsewhere.
  bool decoding = false;
  /// Its end is planned.
  bool ending = false;

  Tokens length() const { return prompt + generated; }
  Tokens remaining() const { return limit - generated; }
};

}  // namespace servecast::engine
