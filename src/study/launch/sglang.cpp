#include <algorithm>
#include <cmath>

#include "study/launch/options.h"

namespace servecast::study::launch {
namespace {

/// SGLang's tensor size counts all GPUs of a stage, and its limit on requests all ranks.
void add_sglang_layout(const Options& options) {
  const model::Layout& layout = options.pool.layout;
  options.take(
      "parallelism.tensor parallelism.attention_data parallelism.prefill_context "
      "parallelism.moe_tensor parallelism.moe_expert scheduler.max_sequences");
  options.add("--tensor-parallel-size", layout.gpus_per_stage());
  if (layout.attention_data > 1) {
    options.add("--data-parallel-size", layout.attention_data);
    options.enable("--enable-dp-attention");
  }
  if (layout.prefill_context > 1) {
    options.add("--attention-context-parallel-size", layout.prefill_context);
    options.enable("--enable-prefill-cp");
    options.add("--cp-strategy", "zigzag");
  }
  if (options.has_experts() && layout.moe_expert > 1)
    options.add("--expert-parallel-size", layout.moe_expert);
  options.add("--max-running-requests",
              std::int64_t{options.pool.max_sequences} * layout.attention_data);
}

void add_host_cache(const Options& options) {
  const std::optional<std::int64_t> bytes = options.take_host_bytes();
  if (!bytes) return;
  const double gb = static_cast<double>(*bytes) / 1e9 / options.gpus_per_rank();
  options.enable("--enable-hierarchical-cache");
  options.add("--hicache-size", std::max<std::int64_t>(std::llround(gb), 1));
}

void add_sglang_drafter(const Options& options) {
  using enum config::DrafterKind;
  const std::optional<Options::Drafter> drafter = options.take_drafter();
  if (!drafter) return;
  options.add("--speculative-algorithm", drafter->method);
  if (!drafter->model.empty()) options.add("--speculative-draft-model-path", drafter->model);
  const auto kind = options.engine.speculation.kind;
  if (kind == kMtp || kind == kEagle3 || kind == kDraftModel) {
    options.add("--speculative-num-steps", drafter->drafts);
    options.add("--speculative-eagle-topk", 1);
  }
  // It counts the token that the drafts follow.
  options.add("--speculative-num-draft-tokens", drafter->drafts + 1);
}

}  // namespace

void write_sglang(const Options& options) {
  const config::Worker& worker = options.worker;
  add_sglang_layout(options);
  options.take("host_loop engine.enable_chunked_prefill");
  if (worker.host_loop)
    options.settings.put(worker.key("scheduler.async_scheduling"), config::Value::of_bool(true));
  options.add_listed_flags();
  if (!options.engine.enable_chunked_prefill) {
    options.add("--chunked-prefill-size", -1);
    options.settings.caution(
        "SGLang has one flag for chunking and the chunk size, so max_batched_tokens is left out.");
  }
  if (worker.scheduler.policy == QueuePolicy::kPriority) {
    options.take("scheduler.policy");
    options.enable("--enable-priority-scheduling");
  }
  if (const auto blocks = options.take_fixed_blocks())
    options.add("--max-total-tokens", *blocks * options.pool.block_size);
  options.add_quantization();
  add_sglang_drafter(options);
  add_host_cache(options);
  if (options.engine.hands_off())
    options.add("--disaggregation-mode", config::name_of(worker.role));
}

}  // namespace servecast::study::launch
