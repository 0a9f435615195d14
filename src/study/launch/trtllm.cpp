#include "study/launch/options.h"

namespace servecast::study::launch {
namespace {

void add_trtllm_layout(const Options& options) {
  const model::Layout& layout = options.pool.layout;
  options.add("tensor_parallel_size", layout.gpus_per_stage());
  if (layout.attention_data > 1) options.enable("enable_attention_dp");
  // Attention is either split or copied over all those GPUs.
  if (layout.tensor == layout.gpus_per_stage() || layout.attention_data == layout.gpus_per_stage())
    options.take("parallelism.tensor parallelism.attention_data");
  options.take("parallelism.moe_tensor parallelism.moe_expert");
  if (options.has_experts() && layout.moe_tensor * layout.moe_expert > 1) {
    options.add("moe_tensor_parallel_size", layout.moe_tensor);
    options.add("moe_expert_parallel_size", layout.moe_expert);
  }
}

void add_trtllm_drafter(const Options& options) {
  const std::optional<Options::Drafter> drafter = options.take_drafter();
  if (!drafter) return;
  options.add("speculative_config.decoding_type", drafter->method);
  options.add("speculative_config.max_draft_len", drafter->drafts);
  if (!drafter->model.empty()) options.add("speculative_config.speculative_model", drafter->model);
}

}  // namespace

void write_trtllm(const Options& options) {
  const Pool& pool = options.pool;
  add_trtllm_layout(options);
  options.add_listed_flags();
  // Its own order of eviction.
  if (options.worker.kv_cache.eviction_policy == EvictionPolicy::kPriority)
    options.take("kv_cache.eviction_policy");
  if (const auto blocks = options.take_fixed_blocks())
    options.add("kv_cache_config.max_tokens", *blocks * pool.block_size);
  if (const auto bytes = options.take_host_bytes())
    options.add("kv_cache_config.host_cache_size", *bytes / options.gpus_per_rank());
  add_trtllm_drafter(options);
  if (options.engine.hands_off()) options.add("cache_transceiver_config.backend", "NIXL");
}

}  // namespace servecast::study::launch
