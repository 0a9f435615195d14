#pragma once

namespace servecast::engine {

/// Where AISimulate's schedulers depart from the engines that they model. Each switch is off for
/// the real engine.
struct Rules {
  /// A prompt that is too long waits in the queue before it is rejected.
  bool rejects_in_queue = false;
  /// A request without output may hit its whole prompt, and frees its blocks before the others
  /// that end in its pass.
  bool empty_output_shortcuts = false;
  /// vLLM, TensorRT-LLM: output that a pre-empted request recomputes costs no prefill time, and its
  /// next token costs a decode.
  bool free_output_recompute = false;
  /// vLLM: speculation reserves blocks for a whole burst just before it is emitted, and every kind
  /// of drafter drops the last block of a hit.
  bool reserves_bursts = false;
  /// vLLM: a request's recurrent state itself becomes a checkpoint, wherever a step ends on a block
  /// boundary or is made to, and is then copied.
  bool copies_states = false;
  /// vLLM: a prompt that is loaded whole from the host recomputes its last block, not its last
  /// token.
  bool recomputes_loaded_block = false;
  /// TensorRT-LLM: blocks are allocated and keyed a chunk at a time, chunks end anywhere, and a
  /// whole prompt may hit.
  bool trtllm_pages_like_vllm = false;
  /// SGLang: without overlap, the chunk size is 8,192 whatever was configured.
  bool sglang_fixed_chunk = false;
  /// SGLang: admission tests one chunk before locking its prefix, has no latch, and an idle engine
  /// keeps its new-token ratio.
  bool sglang_loose_admission = false;
  /// SGLang: a token takes its KV slot when it is emitted, not when it is next fed in.
  bool sglang_slot_at_emission = false;
  /// SGLang: eviction trims a leaf instead of removing all of it.
  bool sglang_trims_leaves = false;
  /// vLLM, TensorRT-LLM: a worker's ranks take requests in turn, not by their load.
  bool rotates_ranks = false;
  /// Prefill/decode: the decode worker makes every token, a worker pays only its own role's part of
  /// a pass, one request is reserved at a time, and transfers do not share links.
  bool plain_handoff = false;

  static constexpr Rules native() { return {}; }
  static constexpr Rules aisimulate() {
    return {
        .rejects_in_queue = true,
        .empty_output_shortcuts = true,
        .free_output_recompute = true,
        .reserves_bursts = true,
        .copies_states = true,
        .recomputes_loaded_block = true,
        .trtllm_pages_like_vllm = true,
        .sglang_fixed_chunk = true,
        .sglang_loose_admission = true,
        .sglang_slot_at_emission = true,
        .sglang_trims_leaves = true,
        .rotates_ranks = true,
        .plain_handoff = true,
    };
  }
};
static_assert(sizeof(Rules) == 13, "a new switch must also be set in aisimulate()");

}  // namespace servecast::engine
