#pragma once

#include <cstdint>
#include <vector>

#include "base/backend.h"
#include "base/queue_policy.h"
#include "base/units.h"
#include "engine/rules.h"
#include "kv/eviction.h"

namespace servecast::engine {

enum class Role : std::uint8_t { kAggregated, kPrefill, kDecode };

struct Speculation {
  /// The chance of each draft token, given that those before it were accepted. Its size is the
  /// draft length; empty for no speculation.
  std::vector<double> acceptance_rates;
  /// The drafter is a network with KV of its own, not an n-gram lookup.
  bool drafter_has_kv = false;
  /// It reads the target's hidden states (MTP, EAGLE), so the last block of a hit is recomputed.
  bool drafter_needs_hidden_states = false;
  std::uint64_t seed = 42;

  Tokens drafts() const { return static_cast<Tokens>(acceptance_rates.size()); }
};

/// What a request keeps in the pool besides the blocks of its tokens.
struct StateCache {
  std::int64_t state_blocks = 0;  ///< of recurrent layers
  /// Sliding-window layers keep this many tokens, each of which takes that share of a block.
  Tokens window = 0;
  double window_blocks_per_token = 0;
  /// Checkpoints are at multiples of this, which divides the block size; 0 if it is not set.
  Tokens match_unit = 0;
  /// A trace that hashes this many tokens at a time hides what a prompt's last few have in common
  /// with the next turn's. So a prompt's checkpoint goes before them.
  Tokens prompt_unit = 1;

  bool any() const { return state_blocks > 0 || window > 0; }
};

/// One rank's scheduler and cache.
struct Settings {
  Backend backend = Backend::kVllm;
  Rules rules;
  Role role = Role::kAggregated;
  /// The ranks of a worker, which run their passes in lock-step.
  int attention_dp = 1;
  int pipeline_stages = 1;

  Tokens context_length = 2 * kMaxRequestTokens;
  /// The tokens of one pass. For SGLang, the chunk size, which its ranks divide among them.
  Tokens max_batched_tokens = 8192;
  std::int32_t max_sequences = 256;
  bool chunked_prefill = true;
  /// Plans each pass while the one before it runs (vLLM's async scheduling, SGLang's host loop).
  bool overlap = false;
  QueuePolicy queue_policy = QueuePolicy::kFcfs;
  Speculation speculation;

  Tokens block_size = 16;
  std::int64_t blocks = 0;  ///< usable blocks
  bool prefix_caching = true;
  kv::EvictionSettings eviction{};
  StateCache state;

  struct Vllm {
    /// The most tokens of one prompt in a pass; 0 for no limit.
    Tokens long_prefill_threshold = 0;
    /// Admission needs room for the whole prompt, not only its first chunk.
    bool reserve_full_prompt = true;
    /// The share of the pool that admission leaves free while anything runs.
    double watermark = 0;
    /// With attention DP, a decoding rank starts prefills only on every n-th pass.
    std::int32_t prefill_schedule_interval = 1;
  } vllm;

  struct Sglang {
    Tokens max_prefill_tokens = 16384;
    /// Decodes ride along in prefill passes.
    bool mixed_chunk = false;
    /// Scales the room that admission keeps for running requests' output.
    double conservativeness = 1;
    /// Passes without prefill after one in which any rank prefilled.
    std::int32_t prefill_decode_interval = 0;
    /// Under native rules a decode worker caches nothing without it.
    bool decode_radix_cache = false;
  } sglang;

  struct Trtllm {
    /// MAX_UTILIZATION, which pauses requests, in place of GUARANTEED_NO_EVICT.
    bool max_utilization = false;
    /// Holds prompts back for up to this many passes, until they fill the ratio of a pass's tokens.
    std::int32_t batch_wait_passes = 0;
    double batch_wait_tokens_ratio = 0;
    /// With attention DP, holds prompts until every rank has one, or `balance_timeout_passes` pass;
    /// and then for `balance_batching_passes` more.
    bool balance = false;
    std::int32_t balance_timeout_passes = 50;
    std::int32_t balance_batching_passes = 10;
  } trtllm;
};

}  // namespace servecast::engine
