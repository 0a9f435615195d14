"""Checks on AISimulate's own tables. They take a minute, and run if AISIMULATE_SYSTEMS names the
folder aisimulate_core/systems."""

import json
import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest

SYSTEMS = os.environ.get("AISIMULATE_SYSTEMS")
pytestmark = pytest.mark.skipif(not SYSTEMS, reason="AISIMULATE_SYSTEMS is not set")


def test_the_audit_finds_the_known_faults(servecast):
    process = servecast("data", "audit", SYSTEMS, "--format", "json", timeout=600)
    assert process.returncode == 1
    report = json.loads(process.stdout)
    duplicates = {
        "moe_perf": 245_518,
        "dsv4_csa_context_module_perf": 116_750,
        "dsa_context_module_perf": 91_333,
        "nccl_perf": 5_307,
        "context_attention_perf": 408,
    }
    assert duplicates.items() <= report["duplicate_keys"].items()
    assert not {"gemm_perf", "generation_attention_perf"} & report["duplicate_keys"].keys()
    eager = [one["path"] for one in report["findings"] if one["check"] == "eager_timings"]
    assert sum("/vllm/0.27.1/" in path for path in eager) == 4
    assert not any("/0.25.0/" in path for path in eager)


def merged_gemms(folder):
    older = [path.name for path in folder.iterdir() if path.name < "0.24.0"]
    merged = {}
    for version in ["0.24.0", "0.25.0", *sorted(older, reverse=True)]:
        if (path := folder / version / "gemm_perf.parquet").exists():
            table = pq.ParquetFile(path).read(["gemm_dtype", "m", "n", "k", "latency"]).to_pydict()
            for *key, latency in zip(*table.values(), strict=True):
                merged.setdefault(tuple(key), (latency, version))
    return merged


def test_gemms_equal_a_first_source_wins_merge(servecast):
    assert "944 tables" in servecast("data", "import", SYSTEMS, timeout=600).stdout
    declaring = list(Path(SYSTEMS).glob("data/*/gemm/vllm/0.24.0/reuse.yaml"))
    assert len(declaring) == 6
    for path in declaring:
        query = ("data", "sources", "--hardware", path.parents[3].name, "--table", "gemm", "--rows")
        rows = json.loads(f"[{','.join(servecast(*query).stdout.splitlines())}]")
        ours = {
            (r["gemm_dtype"], r["m"], r["n"], r["k"]): (r["latency"], r["version"]) for r in rows
        }
        assert ours == merged_gemms(path.parents[1])
        assert {row["version"] for row in rows if row["gemm_dtype"] == "fp8_block"} == {"0.25.0"}
        alone = servecast(*query, "--no-reuse").stdout
        assert "bfloat16" in alone
        assert "fp8_block" not in alone
