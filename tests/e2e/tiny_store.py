"""A store of made-up measurements that is enough for Llama-3.1-8B and Mixtral on an H200."""

import itertools
import subprocess

from operator_tables import declare_donor, gemms, write_table

WATTS = 600.0
# Each GEMM of one GPU, and its time in ms.
SHAPES = {
    "qkv_gemm": (6144, 4096, 0.2),
    "proj_gemm": (4096, 4096, 0.3),
    "gate_ffn1_gemm": (28672, 4096, 0.4),
    "ffn2_gemm": (4096, 14336, 0.5),
}


def attention(kernel, ms_of, **sizes):
    case = {"num_heads": 32, "num_key_value_heads": 8, "head_dim": 128, "kernel_source": kernel}
    case |= {"attn_dtype": "bfloat16", "kv_cache_dtype": "bfloat16", "power": WATTS}
    points = (dict(zip(sizes, point, strict=True)) for point in itertools.product(*sizes.values()))
    return [{**case, **point, "latency": ms_of(point)} for point in points]


def experts(kernel, ms, is_default):
    case = {"moe_dtype": "bfloat16", "hidden_size": 4096, "inter_size": 14336, "topk": 2}
    case |= {"num_experts": 8, "moe_tp_size": 1, "moe_ep_size": 1, "distribution": "uniform"}
    case |= {"kernel_source": kernel, "default_eligible": is_default, "latency": ms}
    return [{**case, "num_tokens": tokens} for tokens in (1, 1024)]


def write_tiny_store(command_path, root):
    rows = [
        row for n, k, ms in SHAPES.values() for row in gemms(ms, [1, 256], n=n, k=k, power=WATTS)
    ]
    rows += gemms(0.01, [1, 256], n=32, k=4096, power=WATTS)
    declare_donor(write_table(root, "gemm_perf", rows), "0.25.0")
    heads = [row for n in (128256, 32000) for row in gemms(1.0, [1, 8], n=n, k=4096, power=WATTS)]
    write_table(root, "gemm_perf", heads, version="0.25.0")
    prompts = attention("fa3", lambda _: 0.1, batch_size=[1, 2], isl=[64, 256])
    prompts += attention("a_decode", lambda _: 0.1, batch_size=[1, 2], isl=[1])
    prompts += attention("triton", lambda _: 2.0, batch_size=[1, 2], isl=[64, 256])
    write_table(root, "context_attention_perf", prompts)
    sizes = {"batch_size": [1, 2], "isl": [1], "step": [0, 1023]}
    decodes = attention("fa3", lambda point: 0.001 * (point["step"] + 1), **sizes)
    write_table(
        root, "generation_attention_perf", decodes + attention("triton", lambda _: 2.0, **sizes)
    )
    write_table(root, "moe_perf", experts("rare", 7.0, False) + experts("usual", 3.0, True))
    reduces = [
        {"num_gpus": 2, "message_size": size, "kernel_source": kernel, "latency": ms}
        for kernel, ms in (("custom_eager", 0.5), ("custom_graph", 0.02))
        for size in (128, 2**24)
    ]
    write_table(root, "custom_allreduce_perf", reduces)
    (root / "query_versions.yaml").write_text("defaults: {vllm: {current: 0.24.0}}")
    path = root / "tiny.store"
    subprocess.run([command_path, "data", "import", root, "--output", path], check=True)
    return path
