"""Builds tiny trees of operator tables."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

SYSTEM = "h200_sxm"
FAMILIES = {"gemm_perf": "gemm", "moe_perf": "moe", "custom_allreduce_perf": "comm"}


def write_table(root, table, rows, backend="vllm", version="0.24.0", **listed):
    folder = root / "data" / SYSTEM / FAMILIES.get(table, "attention") / backend / version
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), folder / f"{table}.parquet")
    path = folder / "collection_meta.yaml"
    meta = {
        "schema_version": 1,
        "runtime": {"framework": backend, "version": version},
        "tables": {},
    }
    meta = yaml.safe_load(path.read_text()) if path.exists() else meta
    meta["tables"][table] = {"status": "complete", "rows": len(rows), **listed}
    path.write_text(yaml.safe_dump(meta))
    gpu = {"mem_bw": 4.8e12, "bfloat16_tc_flops": 989e12, "fp8_tc_flops": 1978e12}
    (root / f"{SYSTEM}.yaml").write_text(yaml.safe_dump({"data_dir": f"data/{SYSTEM}", "gpu": gpu}))
    return folder


def declare_donor(folder, version):
    entry = {"table": "gemm_perf", "from_version": version, "reason": "a", "approved_by": "b"}
    (folder / "reuse.yaml").write_text(yaml.safe_dump({"schema_version": 1, "reuse": [entry]}))


def gemms(ms, sizes, dtype="bfloat16", n=512, k=512, kernel="linear", **more):
    case = {"kernel_source": kernel, "gemm_dtype": dtype, "n": n, "k": k}
    return [{**case, "m": m, "latency": ms, **more} for m in sizes]


def answer(process):
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def failure(process, status=1):
    assert process.returncode == status, process.stdout + process.stderr
    assert "Traceback" not in process.stderr
    return process.stderr
