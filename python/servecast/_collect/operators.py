"""The operators as PyTorch runs them. No call reads a tensor on the host, as a capture forbids."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.distributed
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from servecast._collect.plan import Case

# Gives its output, unless it works in place.
Call = Callable[[], torch.Tensor | None]

_FP8 = torch.float8_e4m3fn
_FP8_MAX = torch.finfo(_FP8).max
_BLOCK = 128


@dataclass(frozen=True)
class Operator:
    kernel: str
    make_call: Callable[[], Call]  # each time with weights, or a cache, of its own
    cold_bytes: int = 0  # how much of those a call reads


def _random(device: torch.device, *sizes: int) -> torch.Tensor:
    """Not zeros: a GPU draws less power on those, and so runs at a higher clock."""
    return torch.empty(sizes, dtype=torch.bfloat16, device=device).uniform_(-1, 1)


def _quantize(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """To FP8, with a scale for each run along the last dimension. The runs are not all zero."""
    largest = torch.linalg.vector_norm(values, torch.inf, -1, keepdim=True, dtype=torch.float32)
    scales = largest / _FP8_MAX
    scaled = torch.div(values, scales, out=torch.empty_like(values))
    return scaled.to(_FP8), scales


def _gemm(case: Case, device: torch.device) -> Operator:
    m, n, k, dtype = (case.columns[name] for name in ("m", "n", "k", "gemm_dtype"))
    # cuBLAS takes block scales for rows in fours.
    inputs = _random(device, -(-m // 4) * 4 if dtype == "fp8_block" else m, k)

    def make_bfloat16() -> Call:
        weights = _random(device, n, k)
        return lambda: functional.linear(inputs, weights)

    def make_fp8() -> Call:
        weights = _random(device, n, k).to(_FP8).t()  # in columns, as the kernel requires
        weight_scales = torch.ones(1, n, device=device)

        def call() -> torch.Tensor:
            rows, scales = _quantize(inputs)
            return torch._scaled_mm(rows, weights, scales, weight_scales, out_dtype=torch.bfloat16)

        return call

    def make_fp8_block() -> Call:
        weights = _random(device, n, k).to(_FP8).t()
        # cuBLAS reads each row of scales as if it were padded to a multiple of four.
        blocks = (n // _BLOCK, k // _BLOCK)
        padded = torch.ones(blocks[0] * (blocks[1] + 3), device=device)
        weight_scales = padded[: blocks[0] * blocks[1]].view(blocks).t()

        def call() -> torch.Tensor:
            rows, scales = _quantize(inputs.view(len(inputs), -1, _BLOCK))
            by_column = scales.squeeze(-1).t().contiguous().t()
            return torch._scaled_mm(
                rows.view_as(inputs), weights, by_column, weight_scales, out_dtype=torch.bfloat16
            )

        return call

    if dtype == "bfloat16":
        return Operator("torch_linear", make_bfloat16, 2 * n * k)
    return Operator("torch_scaled_mm", make_fp8 if dtype == "fp8" else make_fp8_block, n * k)


def _attention(case: Case, device: torch.device) -> Operator:
    names = ("batch_size", "num_heads", "num_key_value_heads", "head_dim", "window_size")
    batch, heads, kv_heads, head_dim, window = (case.columns[name] for name in names)
    length = case.columns["isl"] + case.columns["step"]
    is_prefill = case.table == "context_attention_perf"
    if is_prefill:
        queries = _random(device, batch, length, heads, head_dim).transpose(1, 2)
    else:
        # The heads that share a cache are the rows of one query, so that it is read once.
        queries = _random(device, batch, kv_heads, -(-heads // kv_heads), head_dim)
        length = min(length, window or length)

    def make_call() -> Call:
        keys, values = (
            _random(device, batch, length, kv_heads, head_dim).transpose(1, 2) for _ in range(2)
        )

        def call() -> torch.Tensor:
            # Left to itself PyTorch may fall back on plain matrix products.
            with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
                return functional.scaled_dot_product_attention(
                    queries, keys, values, is_causal=is_prefill, enable_gqa=is_prefill
                )

        return call

    cache_bytes = 4 * batch * length * kv_heads * head_dim
    return Operator("torch_sdpa_flash", make_call, 0 if is_prefill else cache_bytes)


def _route(tokens: int, top_k: int, experts: int, local: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Of the busiest rank: its tokens by expert, and where each expert's end."""
    picks = torch.rand(tokens, experts).topk(top_k).indices.flatten()
    ranks = picks // local
    mine = (ranks == ranks.bincount().argmax()).nonzero().flatten()
    chosen, order = (picks[mine] % local).sort()
    return mine[order] // top_k, chosen.bincount(minlength=local).cumsum(0).int()


def _experts(case: Case, device: torch.device) -> Operator:
    names = ("num_tokens", "topk", "num_experts", "hidden_size")
    tokens, top_k, experts, hidden = (case.columns[name] for name in names)
    local = -(-experts // case.columns["moe_ep_size"])
    width = -(-case.columns["inter_size"] // case.columns["moe_tp_size"])
    inputs = _random(device, tokens, hidden)
    up = _random(device, local, (2 if case.gated else 1) * width, hidden).transpose(1, 2)
    down = _random(device, local, hidden, width).transpose(1, 2)

    def make_call() -> Call:
        """Its own routing, and so its own experts to read."""
        rows, ends = (part.to(device) for part in _route(tokens, top_k, experts, local))
        shares = _random(device, len(rows), 1)

        def call() -> torch.Tensor:
            inner = torch._grouped_mm(inputs.index_select(0, rows), up, offs=ends)
            active = functional.silu(inner[:, :width])
            if case.gated:
                active = active * inner[:, width:]
            outputs = torch._grouped_mm(active, down, offs=ends)
            return torch.zeros_like(inputs).index_add_(0, rows, outputs * shares)

        return call

    hit = min(local, max(1, tokens * top_k * local // experts))
    return Operator("torch_grouped_mm", make_call, 2 * hit * (up[0].numel() + down[0].numel()))


def _allreduce(case: Case, device: torch.device) -> Operator:
    # Any other value would overflow as it is summed again and again.
    message = torch.zeros(case.columns["message_size"], dtype=torch.bfloat16, device=device)

    def call() -> None:
        torch.distributed.all_reduce(message)

    return Operator("torch_nccl", lambda: call)


_OPERATORS = {
    "gemm_perf": _gemm,
    "context_attention_perf": _attention,
    "generation_attention_perf": _attention,
    "moe_perf": _experts,
    "custom_allreduce_perf": _allreduce,
}


def operator_of(case: Case, device: torch.device) -> Operator:
    return _OPERATORS[case.table](case, device)
