#include <array>

#include "config/fields/backend.h"
#include "config/fields/estimator.h"
#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr double kMaxWidth = 4096;
constexpr double kMaxPassMs = 86'400'000;

bool has_fixed_timing(const Scope& scope) {
  return scope.worker->timing.type == TimingType::kFixed;
}
template <CapacityType kType>
bool has_capacity(const Scope& scope) {
  return scope.worker->kv_cache.capacity.type == kType;
}

constexpr Condition kNativeSglangDecode = {
    "sglang's decode workers with engine.rules native", [](const Scope& scope) {
      return runs_native<Backend::kSglang>(scope) && scope.worker->role == Role::kDecode;
    }};
constexpr Condition kFixedTiming = {"timing of type fixed", has_fixed_timing};
constexpr Condition kFromMemory = {"capacity of type default",
                                   has_capacity<CapacityType::kDefault>};
constexpr Condition kFixedCapacity = {"capacity of type fixed", has_capacity<CapacityType::kFixed>};

Value default_block_size(const Scope& scope) {
  if (runs<Backend::kSglang>(scope)) return Value::of_integer(1);
  return Value::of_integer(runs<Backend::kVllm>(scope) ? 64 : 32);
}
Value default_memory_fraction(const Scope& scope) {
  return Value::of_number(runs<Backend::kSglang>(scope) ? 0.88 : 0.9);
}

constexpr auto kWorkerFields = std::to_array<Field>({
    name_or_path("hardware", "This pool's GPU, in place of engine.hardware.")
        .into(kAt<&Worker::hardware>),
    integer("context_length", 1, kMaxContextTokens, "In place of engine.context_length.")
        .into(kAt<&Worker::context_length>),
    boolean("host_loop",
            "The overlap scheduler: outputs are seen one pass late. "
            "It implies scheduler.async_scheduling, and reports the stages of TTFT.")
        .by_default("false")
        .only(kSglang)
        .into(kAt<&Worker::host_loop>),

    integer("parallelism.replicas", 1, 100'000, "Workers in the pool.")
        .by_default("1")
        .into(kAt<&Parallelism::replicas>),
    integer("parallelism.tensor", 1, kMaxWidth, "GPUs that split each layer.")
        .by_default("1")
        .open()
        .only(kNotAfd)
        .into(kAt<&Parallelism::tensor>),
    integer("parallelism.attention_data", 1, kMaxWidth,
            "Ranks of a worker, each with its own scheduler and cache.")
        .by_default("1")
        .only(kNotAfd)
        .into(kAt<&Parallelism::attention_data>),
    integer("parallelism.moe_tensor", 1, kMaxWidth, "GPUs that split each expert.")
        .by_default("1")
        .open()
        .only(kNotAfd)
        .into(kAt<&Parallelism::moe_tensor>),
    integer("parallelism.moe_expert", 1, kMaxWidth,
            "Groups of experts. With experts, moe_tensor x moe_expert is "
            "tensor x attention_data x prefill_context.")
        .by_default("1")
        .open()
        .only(kNotAfd)
        .into(kAt<&Parallelism::moe_expert>),
    integer("parallelism.pipeline", 1, 256, "Pipeline stages; as many batches are in flight.")
        .by_default("1")
        .only(kNotAfd)
        .into(kAt<&Parallelism::pipeline>),
    integer("parallelism.prefill_context", 1, kMaxWidth,
            "More GPUs, among which the tokens of a prompt are split.")
        .by_default("1")
        .only(kNotAfd)
        .into(kAt<&Parallelism::prefill_context>),
    integer("parallelism.decode_context", 1, kMaxWidth,
            "Tensor ranks among which a request's cache is split.")
        .by_default("1")
        .only(kNotAfd)
        .into(kAt<&Parallelism::decode_context>),

    choice("timing.type", "default fixed polynomial",
           "Pass times from the model and GPU, two constants, or AISimulate's polynomial.")
        .by_default("default")
        .only(kNotAfd)
        .into(kAt<&Timing::type>),
    number("timing.prefill_ms", 0, kMaxPassMs, "Time of a prefill pass.")
        .required()
        .only(kFixedTiming)
        .into(kAt<&Timing::prefill_ms>),
    number("timing.decode_ms", 0, kMaxPassMs, "Time of a decode pass.")
        .required()
        .only(kFixedTiming)
        .into(kAt<&Timing::decode_ms>),
    estimation_mode("timing.estimation_mode").into(kAt<&Timing::estimation_mode>),
    gemm_quant_mode("timing.gemm_quant_mode"),
    moe_quant_mode("timing.moe_quant_mode"),
    kvcache_quant_mode("timing.kvcache_quant_mode"),
    fmha_quant_mode("timing.fmha_quant_mode"),
    comm_quant_mode("timing.comm_quant_mode"),

    integer("kv_cache.block_size", 1, kMaxBlockTokens, "Tokens in a block.")
        .by_default({"vllm 64, sglang 1, trtllm 32", default_block_size})
        .open()
        .into(kAt<&KvCache::block_size>),
    boolean("kv_cache.prefix_caching", "Reuse the cached blocks of earlier prompts.")
        .by_default("true")
        .into(kAt<&KvCache::prefix_caching>),
    choice("kv_cache.eviction_policy", kEvictionPolicyNames,
           "Which idle blocks the GPU cache gives up first. belady knows the future, as a bound.")
        .by_default("lru")
        .into(kAt<&KvCache::eviction_policy>),
    integer("kv_cache.bytes_per_token", 1, kMaxBytesPerToken,
            "KV bytes of a token on one GPU. It turns capacity.bytes into blocks.")
        .or_word("auto")
        .into(kAt<&KvCache::bytes_per_token>),
    choice("kv_cache.capacity.type", "default fixed",
           "Size the cache from GPU memory, or by one of blocks and bytes.")
        .by_default("default")
        .into(kAt<&Capacity::type>),
    positive("kv_cache.capacity.memory_fraction", 1,
             "The backend's own memory flag, such as vLLM's gpu_memory_utilization.")
        .by_default({"0.9; sglang 0.88", default_memory_fraction})
        .open()
        .only(kFromMemory)
        .into(kAt<&Capacity::memory_fraction>),
    integer("kv_cache.capacity.cuda_graph_reserved_bytes", 0, kMaxBytes,
            "Memory set aside for CUDA graphs.")
        .by_default("0")
        .only(kFromMemory)
        .into(kAt<&Capacity::cuda_graph_reserved_bytes>),
    integer("kv_cache.capacity.blocks", 1, 1e12, "Blocks of one rank.")
        .only(kFixedCapacity)
        .into(kAt<&Capacity::blocks>),
    integer("kv_cache.capacity.bytes", 1, kMaxBytes,
            "Bytes of one rank. It needs block_size and bytes_per_token.")
        .only(kFixedCapacity)
        .into(kAt<&Capacity::bytes>),
    boolean("kv_cache.decode_radix_cache", "Prefix caching on a decode worker.")
        .by_default("false")
        .only(kNativeSglangDecode)
        .into(kAt<&KvCache::decode_radix_cache>),
    integer("kv_cache.state_cache.bytes_per_request", 1, kMaxBytes,
            "Recurrent state of a request on one GPU, in place of the model's.")
        .into(kAt<&StateCache::bytes_per_request>),
    choice("kv_cache.state_cache.mamba_cache_dtype", "auto float16 float32",
           "Format of the model's recurrent state.")
        .into(kAt<&StateCache::mamba_cache_dtype>),
    choice("kv_cache.state_cache.indexer_cache_dtype", "auto fp8 mxfp4",
           "Format of a sparse-attention indexer's state.")
        .into(kAt<&StateCache::indexer_cache_dtype>),
    integer("kv_cache.prefix_match_unit", 1, kMaxBlockTokens,
            "With recurrent state, hits are multiples of this. It divides block_size.")
        .into(kAt<&KvCache::prefix_match_unit>),

    attention_backend("timing.attention_backend"),
    fallback_policy("timing.fallback_policy"),
    database_mode("timing.database_mode"),
    transfer_policy("timing.transfer_policy"),
    systems_paths("timing.systems_paths"),
    estimator_config("timing.estimator_config"),

    choice("type", "monolithic afd", "The kind of worker.").by_default("monolithic").not_yet(),
    anything("afd", "Attention and FFN on separate GPUs.").not_yet(),
    number("startup_seconds", 0, kMaxSeconds,
           "How long a worker that the planner adds takes to start.")
        .by_default("0")
        .into(kAt<&Worker::startup_seconds>),
    number("wait_power_w", 0, 1e6, "Power of a GPU that waits for its peers.").not_yet(),
    choice("scheduler.load_balance_method", "round_robin total_tokens",
           "How SGLang picks a decode rank.")
        .by_default("round_robin")
        .not_yet(),
    anything("scheduler.launch", "vLLM's kernel launch times.").not_yet(),
    choice("timing.forward_model", "op_level fpm", "The older name of estimation_mode.")
        .by_default("op_level")
        .not_yet()
        .or_else(kUseCalibrate),
    text("timing.fpm_parquet_path", "A table of measured forward passes.")
        .not_yet()
        .or_else(kUseCalibrate),
    integer("kv_cache.swa_prefix_tails", 1, 1e9, "Sliding-window tails kept for prefix hits.")
        .or_word("auto")
        .not_yet(),
});

}  // namespace

std::span<const Field> worker_fields() { return kWorkerFields; }

}  // namespace servecast::config
