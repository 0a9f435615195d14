#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "study/launch/options.h"

namespace servecast::study::launch {
namespace {

using config::Value;

Value connector(const char* name, const char* kv_role) {
  Value config = Value::map();
  config.set("kv_connector", Value::of_text(name));
  config.set("kv_role", Value::of_text(kv_role));
  return config;
}

void add_connectors(const Options& options) {
  const std::optional<std::int64_t> host_bytes = options.take_host_bytes();
  if (!options.engine.hands_off()) {
    if (host_bytes)
      options.add("--kv-offloading-size", fmt::format("{}", 1.0 * *host_bytes / kGiB));
    return;
  }
  const char* kv_role =
      options.worker.role == config::Role::kPrefill ? "kv_producer" : "kv_consumer";
  Value config = connector("NixlConnector", kv_role);
  // --kv-offloading-size would replace the connector.
  if (host_bytes) {
    Value offloading = connector("OffloadingConnector", "kv_both");
    offloading.set_path("kv_connector_extra_config.cpu_bytes_to_use",
                        Value::of_integer(*host_bytes));
    Value both = Value::list();
    both.items = {config, offloading};
    config = connector("MultiConnector", kv_role);
    config.set_path("kv_connector_extra_config.connectors", std::move(both));
  }
  options.add("--kv-transfer-config", std::move(config));
}

void add_vllm_drafter(const Options& options) {
  const std::optional<Options::Drafter> drafter = options.take_drafter();
  if (!drafter) return;
  Value config = Value::map();
  config.set("method", Value::of_text(std::string(drafter->method)));
  config.set("num_speculative_tokens", Value::of_integer(drafter->drafts));
  if (!drafter->model.empty()) config.set("model", Value::of_text(drafter->model));
  options.add("--speculative-config", std::move(config));
}

void check_limits(const Options& options) {
  const Pool& pool = options.pool;
  if (pool.max_sequences > pool.max_batched_tokens) {
    options.add("--max-num-seqs", pool.max_batched_tokens);
    options.settings.caution("vLLM refuses more sequences than batched tokens, so they are cut.");
  }
  if (pool.block_size % 16 != 0)
    options.settings.caution("vLLM's FlashAttention takes only a block size that 16 divides.");
  // vLLM does not start unless its cache holds a request of the full context.
  if (std::min(pool.pool_tokens(), pool.memory ? pool.memory->kv_tokens : INT64_MAX) <
          pool.context_length &&
      options.server.options.find("--max-model-len") != nullptr) {
    options.add("--max-model-len", "auto");
    options.settings.caution("--max-model-len is auto, which makes it as long as the cache holds.");
  }
  if (!options.engine.enable_chunked_prefill && pool.max_batched_tokens < pool.context_length)
    options.settings.caution(
        "Without chunked prefill, vLLM starts only if max_batched_tokens is at least the context "
        "length.");
}

}  // namespace

void write_vllm(const Options& options) {
  options.add_listed_flags();
  const model::Layout& layout = options.pool.layout;
  const bool splits_experts = options.has_experts() && layout.moe_expert > 1;
  if (splits_experts) options.enable("--enable-expert-parallel");
  // Experts are either all split or all whole.
  if (!splits_experts || layout.moe_tensor == 1)
    options.take("parallelism.moe_tensor parallelism.moe_expert");
  // One block is a placeholder.
  if (const auto blocks = options.take_fixed_blocks())
    options.add("--num-gpu-blocks-override", *blocks + 1);
  options.add_quantization();
  add_vllm_drafter(options);
  add_connectors(options);
  check_limits(options);
}

}  // namespace servecast::study::launch
