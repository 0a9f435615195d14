"""The collector's plans, ledger and processes, with a stand-in for PyTorch."""

import json
import os
import time

import pyarrow.parquet
import pytest
import yaml

from servecast._collect.command import collect
from servecast._collect.ledger import Ledger
from servecast._collect.plan import make_plan
from servecast._collect.team import Machine, Outcome, UnmeasurableError
from servecast._parts import Failure

# Python warns of forking where other tests have left threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

GEMM = {"op": "gemm", "n": 256, "k": 128, "gemm_dtype": "bfloat16"}
ALLREDUCE = {"op": "allreduce", "num_gpus": 2, "hidden_size": 32, "allreduce_dtype": "bfloat16"}
H200 = Machine("2.9.0", "NVIDIA H200", 2)


def bench_of(measure, machine=H200):
    class Bench:
        def __init__(self, seat):
            self.machine, self.rank = machine, seat.rank

        def measure(self, case):
            return Outcome(measure(case.columns.get("m"), self.rank), "kernel")

    return Bench


@pytest.fixture
def ask(tmp_path):
    return {"folder": str(tmp_path), "hardware": "h200_sxm", "max_tokens": 4, "shapes": [GEMM]}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data" / "h200_sxm" / "gemm" / "torch" / "2.9.0"


def latencies(folder):
    rows = pyarrow.parquet.read_table(folder / "gemm_perf.parquet").to_pylist()
    return {row["m"]: row["latency"] for row in rows}


def sidecar(folder):
    return yaml.safe_load((folder / "collection_meta.yaml").read_text())["tables"]["gemm_perf"]


def test_a_plan_has_each_case_once_and_names_what_it_cannot_measure():
    shapes = [GEMM, GEMM, GEMM | {"gemm_dtype": "nvfp4"}, GEMM | {"gemm_dtype": "fp8_static"}]
    plan = make_plan({"shapes": shapes, "max_tokens": 5})
    assert [(case.columns["gemm_dtype"], case.columns["m"]) for case in plan.cases] == [
        (dtype, tokens) for dtype in ("bfloat16", "fp8") for tokens in range(1, 6)
    ]
    assert plan.omitted == ["nvfp4 GEMMs"]


def test_a_hang_a_crash_and_an_error_fail_only_their_own_cases(ask, folder):
    def measure(tokens, _):
        if tokens == 1:
            time.sleep(60)
        if tokens == 2:
            os._exit(9)
        if tokens == 3:
            raise RuntimeError("cannot be captured\nat length")
        return 0.5

    assert collect(ask | {"timeout": 1}, bench_of(measure)) == 1
    cases = json.loads((folder / "collection_ledger.json").read_text())["plans"][0]["cases"]
    assert [case.get("error") for case in cases.values()] == [
        "timed out after 1 s",
        "its process died with status 9",
        "cannot be captured",
        None,
    ]
    assert latencies(folder) == {4: 0.5}
    assert (sidecar(folder)["status"], sidecar(folder)["rows"]) == ("complete", 1)


def test_a_retry_keeps_earlier_successes(ask, folder):
    def flaky(tokens, _):
        if tokens == 2:
            raise UnmeasurableError("out of memory")
        return 1.0

    assert collect(ask, bench_of(flaky)) == 1
    assert collect(ask, bench_of(lambda *_: 2.0)) == 1
    assert collect(ask | {"retry": True}, bench_of(lambda *_: 3.0)) == 0
    assert collect(ask | {"max_tokens": 6}, bench_of(lambda *_: 4.0)) == 0
    assert latencies(folder) == {1: 1.0, 2: 3.0, 3: 1.0, 4: 1.0, 6: 4.0}


def test_an_interrupted_plan_resumes(ask, folder, monkeypatch):
    record = Ledger.record

    def interrupt_third(ledger, case, outcome):
        if case.columns["m"] == 3:
            raise KeyboardInterrupt
        record(ledger, case, outcome)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", interrupt_third)
        with pytest.raises(KeyboardInterrupt):
            collect(ask, bench_of(lambda *_: 1.0))
    assert sidecar(folder)["status"] == "partial"
    assert collect(ask, bench_of(lambda *_: 2.0)) == 0
    assert latencies(folder) == {1: 1.0, 2: 1.0, 3: 2.0, 4: 2.0}


def test_a_collective_takes_its_slowest_rank_and_needs_its_gpus(ask, tmp_path, capsys):
    shapes = [ALLREDUCE, ALLREDUCE | {"num_gpus": 4}]
    assert collect(ask | {"shapes": shapes}, bench_of(lambda _, rank: 1.0 + rank)) == 1
    (row,) = pyarrow.parquet.read_table(next(tmp_path.rglob("*.parquet"))).to_pylist()
    assert (row["num_gpus"], row["message_size"], row["latency"]) == (2, 128, 2.0)
    assert "needs 4 GPUs, and there are 2" in capsys.readouterr().out


def test_times_are_never_filed_under_another_gpu(ask):
    with pytest.raises(Failure, match="GPU is NVIDIA H200, not h100_sxm"):
        collect(ask | {"hardware": "h100_sxm"}, bench_of(lambda *_: 1.0))
    collect(ask, bench_of(lambda *_: 1.0))
    with pytest.raises(Failure, match="not this NVIDIA H200 141GB"):
        collect(ask, bench_of(lambda *_: 1.0, Machine("2.9.0", "NVIDIA H200 141GB", 1)))


@pytest.mark.parametrize(
    ("hardware", "device", "other"),
    [
        ("h100_sxm", "NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe"),
        ("h100_pcie", "NVIDIA H100 PCIe", "NVIDIA H100 80GB HBM3"),
        ("h200_sxm", "NVIDIA H200", "NVIDIA H200 NVL"),
        ("a100_sxm", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB MIG 1g.10gb"),
        ("rtx_4090", "NVIDIA GeForce RTX 4090", "NVIDIA GeForce RTX 3060"),
    ],
)
def test_a_variant_of_the_gpu_is_another_gpu(ask, hardware, device, other):
    ask["hardware"] = hardware
    with pytest.raises(Failure, match=f"GPU is {other}, not {hardware}"):
        collect(ask, bench_of(lambda *_: 1.0, Machine("2.9.0", other, 1)))
    assert collect(ask, bench_of(lambda *_: 1.0, Machine("2.9.0", device, 1))) == 0


def test_a_team_that_cannot_start_costs_only_its_own_cases(ask, folder, capsys):
    def open_bench(seat):
        if seat.ranks > 1:
            raise RuntimeError("NCCL is missing")
        return bench_of(lambda *_: 1.0)(seat)

    assert collect(ask | {"shapes": [ALLREDUCE, GEMM]}, open_bench) == 1
    assert len(latencies(folder)) == 4
    assert "cannot start measuring: NCCL is missing" in capsys.readouterr().out


def test_a_damaged_ledger_is_named_and_its_table_kept(ask, folder):
    collect(ask, bench_of(lambda *_: 1.0))
    (folder / "collection_ledger.json").write_text('{"format_version": 1, "plans": [{')
    with pytest.raises(Failure, match=r"collection_ledger\.json is damaged"):
        collect(ask, bench_of(lambda *_: 2.0))
    assert set(latencies(folder).values()) == {1.0}
