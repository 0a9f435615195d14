#include <array>

#include "config/fields/estimator.h"
#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr Condition kDisaggregated = {"separate prefill and decode pools", [](const Scope& scope) {
                                        return scope.scenario.engine.hands_off();
                                      }};

Value default_rules(const Scope& scope) {
  return Value::of_text(has_default_timing(scope) ? "native" : "aisimulate");
}

constexpr auto kEngineFields = std::to_array<Field>({
    name_or_path("model", "A Hugging Face id, or the path of a config.json or its folder.")
        .required()
        .into(kAt<&Engine::model>),
    name_or_path("hardware", "A GPU of `servecast data list`, or the path of a GPU file.")
        .required()
        .into(kAt<&Engine::hardware>),
    choice("backend", "vllm sglang trtllm", "The serving engine.")
        .by_default("vllm")
        .into(kAt<&Engine::backend>),
    choice("mode", "aggregated disaggregated afd",
           "One pool of workers, a prefill pool and a decode pool, or attention and FFN apart.")
        .by_default("aggregated")
        .into(kAt<&Engine::mode>),
    choice("rules", "native aisimulate",
           "Schedule as the real engine does, or as AISimulate does where the two differ.")
        .by_default({"aisimulate with fixed or polynomial timing, else native", default_rules})
        .into(kAt<&Engine::rules>),
    choice("defaults", "aisimulate backend",
           "Whose defaults the keys marked * take. Flags without a file select backend.")
        .by_default("aisimulate")
        .into(kAt<&Engine::defaults>),
    integer("context_length", 1, kMaxContextTokens,
            "Most tokens of prompt and output. Prompts that reach it are rejected.")
        .or_word("max")
        .into(kAt<&Engine::context_length>),
    boolean("enable_chunked_prefill",
            "Whether a prompt may be spread over several passes. "
            "Off for trtllm with engine.defaults backend.")
        .by_default("true")
        .into(kAt<&Engine::enable_chunked_prefill>),
    gemm_quant_mode("gemm_quant_mode"),
    moe_quant_mode("moe_quant_mode"),
    kvcache_quant_mode("kvcache_quant_mode"),
    fmha_quant_mode("fmha_quant_mode"),
    comm_quant_mode("comm_quant_mode"),
    estimation_mode("estimation_mode").into(kAt<&Engine::estimation_mode>),
    name_or_path("calibration", "A file of `servecast calibrate`, which corrects the timing.")
        .only(kDefaultTiming)
        .into(kAt<&Engine::calibration>),

    integer("kv_transfer.bytes_per_token", 1, kMaxBytesPerToken,
            "KV bytes sent for each prompt token; auto takes them from the model.")
        .or_word("auto")
        .only(kDisaggregated)
        .into(kAt<&KvTransfer::bytes_per_token>),
    positive("kv_transfer.bandwidth_gb_per_second", 1e12,
             "Speed of a GPU's link, in 10^9 bytes a second. Omitted, it is the hardware's; "
             "under aisimulate rules transfers then take no time.")
        .only(kDisaggregated)
        .into(kAt<&KvTransfer::bandwidth_gb_per_second>),
    choice("kv_transfer.timing_mode", "destination_missing full_prompt",
           "Send only the blocks that the decode worker lacks, or the whole prompt.")
        .by_default("destination_missing")
        .only(kDisaggregated)
        .into(kAt<&KvTransfer::timing_mode>),

    text("backend_version", "The release whose operator tables are read, or previous or next.")
        .by_default("current")
        .not_fitted()
        .into(kAt<&Tables::backend_version>),
    attention_backend("attention_backend"),
    tuning(text("moe_backend", "deepep_moe or megamoe, for their tables of experts."))
        .into(kAt<&Tables::moe_backend>),
    tuning(text("moe_kernel_source", "The one expert kernel whose rows are read."))
        .into(kAt<&Tables::moe_kernel_source>),
    fallback_policy("fallback_policy"),
    database_mode("database_mode"),
    transfer_policy("transfer_policy"),
    systems_paths("systems_paths"),
    tuning(anything("systems_path", "One more entry of systems_paths."))
        .by_default("default")
        .into({store_systems_paths}),
    estimator_config("estimator_config"),
    tuning(
        boolean("enable_shared_layer", "Whether other releases' rows fill gaps; on unless given."))
        .into(kAt<&Tables::enable_shared_layer>),
    tuning(
        boolean("strict_provenance", "Whether a table that does not state its origin is an error."))
        .into(kAt<&Tables::strict_provenance>),

    boolean("enable_eplb", "Balancing of load among experts.").by_default("false").not_yet(),
    integer("wideep_num_slots", 1, 1e6, "Expert slots of wide expert parallelism.").not_yet(),
    boolean("decoder_replay", "Decoder replay of DeepSeek V4.1.").by_default("false").not_yet(),
    anything("fpm_profile", "A profile of measured forward passes.")
        .not_yet()
        .or_else(kUseCalibrate),
    anything("ais_perf_model", "Estimator settings by worker type.").not_yet(),
});

}  // namespace

std::span<const Field> engine_fields() { return kEngineFields; }

}  // namespace servecast::config
