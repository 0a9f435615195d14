"""Makes tables.store and slow.store, from made-up times for Qwen3 on H200.

They are kept as files so that the C++ tests need no Python: python make_tables.py COMMAND
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "e2e"))

from operator_tables import gemms, write_table  # noqa: E402


def grid(ms, **values):
    rows = itertools.product(*values.values())
    return [{**dict(zip(values, row, strict=True)), "latency": ms, "power": 500.0} for row in rows]


def attention(ms, **sizes):
    formats = {"attn_dtype": ["bfloat16"], "kv_cache_dtype": ["bfloat16"], "head_dim": [128]}
    sizes |= {"num_heads": [32], "num_key_value_heads": [4, 8], "batch_size": [1, 8], **formats}
    return grid(ms, kernel_source=["fa3"], **sizes) + grid(
        2 * ms, kernel_source=["triton"], **sizes
    )


def experts(ms):
    shape = {"moe_dtype": ["bfloat16"], "hidden_size": [2048], "inter_size": [768], "topk": [8]}
    shape |= {"num_experts": [128], "moe_tp_size": [1], "moe_ep_size": [1, 2, 4]}
    shape |= {"distribution": ["uniform"], "num_tokens": [1, 1024]}
    usual = grid(ms, kernel_source=["usual"], default_eligible=[True], **shape)
    return usual + grid(2 * ms, kernel_source=["rare"], default_eligible=[False], **shape)


def make(command, name, scale):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for backend in ("vllm", "sglang", "trtllm"):
            for version, n, ms in (("0.23.0", 32768, 0.03), ("0.24.0", 4096, 0.02)):
                rows = gemms(scale * ms, [1, 512], n=n, k=4096, power=500.0)
                write_table(root, "gemm_perf", rows, backend, version)
            prompts = attention(0.03 * scale, isl=[64, 256])
            write_table(root, "context_attention_perf", prompts, backend)
            decodes = attention(0.02 * scale, isl=[1], step=[0, 1023])
            write_table(root, "generation_attention_perf", decodes, backend)
            sidecars = write_table(root, "moe_perf", experts(0.05 * scale), backend)
            if scale > 1:  # a doubt, for strict_provenance
                (sidecars / "collection_meta.yaml").write_text("[")
        importing = [Path(command).resolve(), "data", "import", ".", "--output", HERE / name]
        subprocess.run(importing, cwd=root, check=True)


if __name__ == "__main__":
    make(sys.argv[1], "tables.store", 1)
    make(sys.argv[1], "slow.store", 3)
