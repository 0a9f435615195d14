"""The kinds of operator table, and what a row of each is looked up by.

src/timing/operators asks for rows by these keys and axes, in this order.
"""

from dataclasses import dataclass

# What a row measured, as opposed to which case it is.
VALUE_COLUMNS = frozenset(
    {"latency", "avg_ms", "power", "power_limit", "transmit_us", "notify_us"}
    | {
        f"{phase}_{figure}"
        for phase in ("dispatch", "combine")
        for figure in ("avg_t_us", "bandwidth_gbps", "transmit_us", "notify_us")
    }
)


@dataclass(frozen=True)
class Kind:
    """Names that are no column of the file are worked out in `columns.DERIVED`."""

    family: str
    keys: str  # matched exactly
    axes: str  # interpolated along
    values: str = "latency"  # summed
    unit_ms: float = 1
    is_difference: bool = False  # so 0 is a sound value
    last_row_wins: bool = False


_GQA = "kv_cache_dtype kv_heads head_dim window_size"
_MLA = "architecture gemm_type kv_cache_dtype"
_DSA = "architecture indexer gemm_type kv_cache_dtype"
_V4 = "native_heads gemm_type kv_cache_dtype"
_MOE = "moe_dtype hidden_size inter_size topk num_experts moe_tp_size moe_ep_size distribution"
_PREFILL = "num_heads step isl batch_size"
_DECODE = "num_heads batch_size length"
_DEEPEP = "hidden_size num_topk num_experts node_num"
_RECURRENT = Kind(
    "linear_attention",
    "stage phase d_conv head_k_dim head_v_dim values_per_key d_model",
    "num_v_heads seq_len batch_size",
)
_COLLECTIVE = Kind("comm", "op_name nccl_dtype num_gpus", "message_size")
_SHARED_EXPERT = Kind("mlp", "quant_type hidden_size intermediate_size", "num_token", "avg_ms")
_WIDE_MLA = "kernel_source kv_cache_dtype"

KINDS = {
    "gemm_perf": Kind("gemm", "gemm_dtype n k", "m"),
    "computescale_perf": Kind("quantize", "quant_dtype", "k m", is_difference=True),
    "scale_matrix_perf": Kind("quantize", "quant_dtype", "k m"),
    "context_attention_perf": Kind("attention", f"attn_dtype {_GQA} kernel_source", _PREFILL),
    "generation_attention_perf": Kind("attention", f"{_GQA} kernel_source", _DECODE),
    "encoder_attention_perf": Kind(
        "encoder_attention", "attn_dtype head_dim", "num_heads isl batch_size"
    ),
    "context_mla_perf": Kind("mla", "mla_dtype kv_cache_dtype", _PREFILL),
    "generation_mla_perf": Kind("mla", "kv_cache_dtype", _DECODE),
    "mla_bmm_perf": Kind("mla_bmm", "op_name bmm_dtype", "num_heads num_tokens"),
    "mla_context_module_perf": Kind("mla", f"mla_dtype {_MLA}", _PREFILL),
    "mla_generation_module_perf": Kind("mla", _MLA, _DECODE),
    "wideep_context_mla_perf": Kind("mla", _WIDE_MLA, _PREFILL),
    "wideep_generation_mla_perf": Kind("mla", _WIDE_MLA, _DECODE),
    "dsa_context_module_perf": Kind("sparse_attention", _DSA, _PREFILL, last_row_wins=True),
    "dsa_generation_module_perf": Kind("sparse_attention", _DSA, _DECODE, last_row_wins=True),
    "msa_context_module_perf": Kind("msa", _MLA, _PREFILL),
    "msa_generation_module_perf": Kind("msa", _MLA, _DECODE),
    **{
        f"dsv4_{layer}_{phase}_module_perf": Kind("sparse_attention", _V4, axes)
        for layer in ("csa", "hca")
        for phase, axes in (("context", _PREFILL), ("generation", _DECODE))
    },
    **{
        f"{kernel}_module_perf": Kind("sparse_attention", "architecture", _PREFILL)
        for kernel in ("dsv4_paged_mqa_logits", "dsv4_hca_attn", "glm5_mqa_logits", "glm5_dsa_attn")
    },
    **{
        name: Kind("sparse_attention", "score_mode", _PREFILL, is_difference=True)
        for name in ("dsv4_csa_topk_calib_perf", "glm5_topk_module_perf")
    },
    "dsv41_module_perf": Kind(
        "dsv41", "component geometry execution_profile", "prefix x batch_size"
    ),
    "glm53_attention_module_perf": Kind(
        "glm53_attention",
        "geometry.is_context geometry.hidden_size geometry.projection_quant_mode "
        "geometry.kv_cache_dtype",
        "geometry.num_heads prefix x batch_size",
    ),
    "mhc_module_perf": Kind("mhc", "op_name hidden_size hc_mult architecture", "num_tokens"),
    "gdn_perf": _RECURRENT,
    "kda_perf": Kind("kda", _RECURRENT.keys, _RECURRENT.axes),
    "mamba2_perf": Kind(
        "linear_attention",
        "stage phase d_conv d_state head_dim values_per_key d_model",
        "nheads seq_len batch_size",
    ),
    "moe_perf": Kind("moe", f"{_MOE} tuning", "num_tokens"),
    "wideep_context_moe_perf": Kind("moe", _MOE, "num_tokens"),
    "wideep_generation_moe_perf": Kind("moe", _MOE, "num_tokens"),
    "wideep_moe_perf": Kind("moe", f"{_MOE} num_slots", "num_tokens"),
    "dsv4_megamoe_module_perf": Kind("moe", f"{_MOE} phase", "num_tokens"),
    "wideep_context_mlp_perf": _SHARED_EXPERT,
    "wideep_generation_mlp_perf": _SHARED_EXPERT,
    "custom_allreduce_perf": Kind("comm", "num_gpus", "message_size"),
    "nccl_perf": _COLLECTIVE,
    "oneccl_perf": _COLLECTIVE,
    "moe_a2a_perf": Kind(
        "comm",
        "comm_backend phase hidden_size topk num_experts ep_size comm_dtype sms",
        "num_tokens",
        unit_ms=1e-3,
    ),
    "trtllm_alltoall_perf": Kind(
        "comm",
        "kernel_source op_name moe_dtype hidden_size topk num_experts moe_ep_size",
        "num_tokens",
    ),
    "wideep_deepep_ll_perf": Kind(
        "comm", _DEEPEP, "num_token", "dispatch_avg_t_us combine_avg_t_us", 1e-3
    ),
    "wideep_deepep_normal_perf": Kind(
        "comm",
        f"{_DEEPEP} dispatch_sms",
        "num_token",
        "dispatch_transmit_us dispatch_notify_us combine_transmit_us combine_notify_us",
        1e-3,
    ),
}
