"""From the shapes of a model's operators to the cases that measure them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

# Each table's folder in the tree.
FAMILIES = {
    "gemm_perf": "gemm",
    "context_attention_perf": "attention",
    "generation_attention_perf": "attention",
    "moe_perf": "moe",
    "custom_allreduce_perf": "comm",
}
DEFAULT_MAX_TOKENS = 16384

_GEMM_DTYPES = {"bfloat16": "bfloat16", "fp8": "fp8", "fp8_static": "fp8", "fp8_block": "fp8_block"}
_MOST_DECODES = 1024
# A decode batch holds up to this many of the largest pass in its cache.
_CACHED_PASSES = 256
_CONTEXT_PASSES = 8

Shape = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """One row of a table, without its latency."""

    table: str
    columns: Shape
    gated: bool = True  # of experts; the tables have no column for it

    @property
    def id(self) -> str:
        return ",".join(f"{name}={value}" for name, value in sorted(self.columns.items()))

    @property
    def ranks(self) -> int:
        return int(self.columns.get("num_gpus", 1))


@dataclass
class Plan:
    cases: list[Case] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)  # what the model has and no case measures


def _doublings(first: int, most: int) -> list[int]:
    return [first << power for power in range((most // first).bit_length())]


def token_counts(most: int) -> list[int]:
    """Doublings, the points halfway between, and those just past the end of a GEMM's tile."""
    powers = _doublings(1, most)
    counts = {*powers, *(3 * power for power in powers), 17, 33, 65, 129, 257, most}
    return sorted(count for count in counts if count <= most)


def _gemms(shape: Shape, request: Mapping[str, Any], plan: Plan) -> Iterator[Case]:
    own = shape["gemm_dtype"]
    if "dtypes" not in request and own not in _GEMM_DTYPES:
        plan.omitted.append(f"{own} GEMMs")
        return
    for dtype in request.get("dtypes") or [_GEMM_DTYPES[own]]:
        multiple = 1 if dtype == "bfloat16" else 128 if dtype == "fp8_block" else 16
        if shape["n"] % multiple or shape["k"] % multiple:
            plan.omitted.append(f"{dtype} GEMMs whose sides are not multiples of {multiple}")
            continue
        for tokens in token_counts(request["max_tokens"]):
            yield Case("gemm_perf", shape | {"gemm_dtype": dtype, "m": tokens})


def _attention(shape: Shape, request: Mapping[str, Any], plan: Plan) -> Iterator[Case]:
    if shape["kv_cache_dtype"] != "bfloat16":
        plan.omitted.append(f"attention over a KV cache of {shape['kv_cache_dtype']}")
        return
    most = request["max_tokens"]
    shape = shape | {"attn_dtype": "bfloat16"}
    if shape["window_size"]:
        plan.omitted.append("prefill attention within a window")
    else:
        for length in _doublings(min(16, most), most):
            for batch in _doublings(1, min(most // length, 256)):
                sizes = {"batch_size": batch, "isl": length, "step": 0}
                yield Case("context_attention_perf", shape | sizes)
    for length in _doublings(min(64, 2 * most), _CONTEXT_PASSES * most):
        for batch in _doublings(1, min(_CACHED_PASSES * most // length, _MOST_DECODES, most)):
            sizes = {"batch_size": batch, "isl": 1, "step": length - 1}
            yield Case("generation_attention_perf", shape | sizes)


def _experts(shape: Shape, request: Mapping[str, Any], plan: Plan) -> Iterator[Case]:
    if shape["moe_dtype"] != "bfloat16":
        plan.omitted.append(f"{shape['moe_dtype']} experts")
        return
    gated = shape.pop("matrices") == 3
    for tokens in token_counts(request["max_tokens"]):
        yield Case("moe_perf", shape | {"distribution": "uniform", "num_tokens": tokens}, gated)


def _allreduces(shape: Shape, request: Mapping[str, Any], _: Plan) -> Iterator[Case]:
    largest = shape.pop("hidden_size") * request["max_tokens"]
    for elements in _doublings(128, 2 * largest - 1):
        yield Case("custom_allreduce_perf", shape | {"message_size": elements})


_PLANNERS = {"gemm": _gemms, "attention": _attention, "moe": _experts, "allreduce": _allreduces}


def make_plan(request: Mapping[str, Any]) -> Plan:
    """`request` is what the command wrote: its flags, and one GPU's share of each operator."""
    request = {"max_tokens": DEFAULT_MAX_TOKENS, **request}
    plan = Plan(omitted=list(request.get("omitted", [])))
    cases: dict[tuple[str, str], Case] = {}
    for written in request["shapes"]:
        shape = dict(written)
        op = shape.pop("op")
        if op in request.get("ops", _PLANNERS):
            cases |= {(case.table, case.id): case for case in _PLANNERS[op](shape, request, plan)}
    plan.cases = sorted(cases.values(), key=lambda case: case.ranks)
    plan.omitted = list(dict.fromkeys(plan.omitted))
    return plan
