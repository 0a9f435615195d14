// The names are those of the releases listed in docs/deploy.md.
#include "config/server/server_flags.h"

#include <array>

#include "config/field.h"

namespace servecast::config {
namespace {

using enum ServerFlag::Form;

constexpr auto kVllm = std::to_array<ServerFlag>({
    {"parallelism.tensor", "--tensor-parallel-size -tp"},
    {"parallelism.attention_data", "--data-parallel-size -dp", kValue, "1"},
    {"parallelism.pipeline", "--pipeline-parallel-size -pp", kValue, "1"},
    {"parallelism.prefill_context", "--prefill-context-parallel-size -pcp", kValue, "1"},
    {"parallelism.decode_context", "--decode-context-parallel-size -dcp", kValue, "1"},
    {"engine.context_length", "--max-model-len"},
    {"scheduler.max_batched_tokens", "--max-num-batched-tokens"},
    {"scheduler.max_sequences", "--max-num-seqs"},
    {"engine.enable_chunked_prefill", "--enable-chunked-prefill", kEither},
    {"scheduler.async_scheduling", "--async-scheduling", kEither},
    {"scheduler.policy", "--scheduling-policy", kValue, "fcfs", "fcfs priority"},
    {"scheduler.long_prefill_token_threshold", "--long-prefill-token-threshold", kValue, "0"},
    {"scheduler.watermark", "--watermark", kValue, "0.0"},
    {"scheduler.reserve_full_isl", "--scheduler-reserve-full-isl", kEither, "true"},
    {"scheduler.prefill_schedule_interval", "--prefill-schedule-interval", kValue, "1"},
    {"kv_cache.block_size", "--block-size"},
    {"kv_cache.capacity.memory_fraction", "--gpu-memory-utilization"},
    {"kv_cache.prefix_caching", "--enable-prefix-caching", kEither},
    {"kv_cache.prefix_match_unit", "--prefix-match-unit"},
    {"engine.kvcache_quant_mode", "--kv-cache-dtype", kValue, "",
     "bfloat16 fp8 int8=int8_per_token_head bfloat16=float16 fp8=fp8_e4m3 fp8=fp8_e5m2"},
    {"kv_cache.state_cache.mamba_cache_dtype", "--mamba-cache-dtype", kValue, "auto",
     "auto float16 float32 float16=bfloat16"},
    {"kv_cache.state_cache.indexer_cache_dtype", "--attention-config.indexer_kv_dtype", kValue,
     "auto", "auto fp8 mxfp4"},
    {"vision.encoder_parallel", "--mm-encoder-tp-mode", kValue, "tp", "tp=weights dp=data", false},
});

constexpr auto kSglang = std::to_array<ServerFlag>({
    {"parallelism.pipeline", "--pipeline-parallel-size --pp-size", kValue, "1"},
    {"parallelism.decode_context", "--decode-context-parallel-size --dcp-size", kValue, "1"},
    {"engine.context_length", "--context-length"},
    {"scheduler.max_batched_tokens", "--chunked-prefill-size"},
    {"scheduler.max_prefill_tokens", "--max-prefill-tokens", kValue, "16384"},
    {"scheduler.async_scheduling", "--disable-overlap-schedule", kIfFalse},
    {"scheduler.policy", "--schedule-policy", kValue, "fcfs", "fcfs lpm dfs-weight lof random"},
    {"scheduler.enable_mixed_chunk", "--enable-mixed-chunk", kIfTrue},
    {"scheduler.schedule_conservativeness", "--schedule-conservativeness", kValue, "1.0"},
    {"scheduler.prefill_decode_interval", "--prefill-decode-interval", kValue, "0"},
    {"kv_cache.block_size", "--page-size"},
    {"kv_cache.capacity.memory_fraction", "--mem-fraction-static"},
    {"kv_cache.prefix_caching", "--disable-radix-cache", kIfFalse},
    {"kv_cache.eviction_policy", "--radix-eviction-policy", kValue, "lru", "lru lfu priority"},
    {"kv_cache.decode_radix_cache", "--disaggregation-decode-enable-radix-cache", kIfTrue},
    {"engine.kvcache_quant_mode", "--kv-cache-dtype", kValue, "",
     "bfloat16 fp8=fp8_e4m3 bfloat16=bf16 fp8=fp8_e5m2"},
    {"kv_cache.hicache.write_policy", "--hicache-write-policy", kValue, "write_through", "", false},
    {"engine.tokenization.workers", "--tokenizer-worker-num", kValue, "1", "", false},
    {"engine.detokenization.workers", "--detokenizer-worker-num", kValue, "1", "", false},
    {"vision.encoder_parallel", "--mm-enable-dp-encoder", kIfTrue, "", "tp=false dp=true", false},
});

constexpr auto kTrtllm = std::to_array<ServerFlag>({
    {"parallelism.pipeline", "pipeline_parallel_size", kValue, "1"},
    {"engine.context_length", "max_seq_len"},
    {"scheduler.max_batched_tokens", "max_num_tokens"},
    {"scheduler.max_sequences", "max_batch_size"},
    {"engine.enable_chunked_prefill", "enable_chunked_prefill"},
    {"scheduler.async_scheduling", "disable_overlap_scheduler", kIfFalse},
    {"scheduler.capacity_policy", "scheduler_config.capacity_scheduler_policy", kValue, "",
     "guaranteed_no_evict=GUARANTEED_NO_EVICT max_utilization=MAX_UTILIZATION"},
    {"scheduler.batch_wait_timeout_iters", "batch_wait_timeout_iters", kValue, "0"},
    {"scheduler.batch_wait_max_tokens_ratio", "batch_wait_max_tokens_ratio", kValue, "0.0"},
    {"scheduler.enable_balance", "attention_dp_config.enable_balance"},
    {"scheduler.balance_timeout_iters", "attention_dp_config.timeout_iters"},
    {"scheduler.balance_batching_wait_iters", "attention_dp_config.batching_wait_iters"},
    {"kv_cache.block_size", "kv_cache_config.tokens_per_block"},
    {"kv_cache.capacity.memory_fraction", "kv_cache_config.free_gpu_memory_fraction"},
    {"kv_cache.prefix_caching", "kv_cache_config.enable_block_reuse"},
    {"engine.kvcache_quant_mode", "kv_cache_config.dtype", kValue, "", "fp8"},
    {"engine.detokenization.workers", "num_postprocess_workers"},
});

constexpr std::string_view kKind = "engine.speculation.kind";
constexpr auto kDrafters = std::to_array<ServerFlag>({
    {kKind, "method", kValue, "", "ngram mtp eagle3 dflash dspark draft_model"},
    {kKind, "--speculative-algorithm", kValue, "",
     "ngram=NGRAM mtp=NEXTN eagle3=EAGLE3 dflash=DFLASH dspark=DSPARK draft_model=STANDALONE"},
    {kKind, "decoding_type", kValue, "",
     "ngram=NGram mtp=MTP eagle3=Eagle3 dflash=DFlash dspark=DSpark draft_model=DraftTarget"},
});

std::optional<std::string_view> translate(std::string_view choices, std::string_view word,
                                          bool to_theirs) {
  if (choices.empty()) return word;
  for (const std::string_view pair : split(choices)) {
    const std::vector<std::string_view> sides = split(pair, '=');
    if (word == (to_theirs ? sides.front() : sides.back()))
      return to_theirs ? sides.back() : sides.front();
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> ServerFlag::theirs(std::string_view ours) const {
  return translate(choices, ours, true);
}

std::optional<std::string_view> ServerFlag::ours(std::string_view theirs) const {
  return translate(choices, theirs, false);
}

std::span<const ServerFlag> server_flags(Backend backend) {
  if (backend == Backend::kVllm) return kVllm;
  if (backend == Backend::kSglang) return kSglang;
  return kTrtllm;
}

const ServerFlag& drafter_flag(Backend backend) {
  return kDrafters.at(static_cast<std::size_t>(backend));
}

std::string role_override_of(std::string_view key) {
  if (key == "engine.context_length") return "context_length";
  if (key.ends_with("_quant_mode")) return std::string("timing").append(key.substr(key.find('.')));
  return "";
}

}  // namespace servecast::config
