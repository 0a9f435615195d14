"""What an earlier release stored opens whole. The files are as it wrote them; some are gzipped."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from operator_tables import answer
from test_hints import row, seen
from test_html_results import report

MODEL = ["--model", "Qwen/Qwen3-8B", "--hardware", "h200_sxm"]


@pytest.fixture(autouse=True)
def saved(tmp_path):
    """Puts the files in the test's folder, and gives a reader of their JSON."""
    shutil.copytree(Path(__file__).parent / "saved_by_second_release", tmp_path, dirs_exist_ok=True)
    for packed in list(tmp_path.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return lambda kind: json.loads((tmp_path / kind / f"{kind}.json").read_text())


def assert_shows(shown, stored):
    assert shown
    assert shown == {name: stored[name] for name in shown}


def test_a_comparison(servecast, tmp_path, saved):
    stored = saved("comparison")
    page = report(servecast, tmp_path / "comparison")
    assert page["answer"][0]["text"] == stored["verdict"]
    for run, variant in zip(page["runs"], stored["variants"], strict=True):
        assert run["name"] == variant["name"]
        assert run["summary"]["p99_ttft_ms"] == variant["metrics"]["p99_ttft_ms"]
        assert len(run["phases"]) == 1
    assert page["omissions"] == []  # its timing is fixed, so the runs repeat in any release


def test_a_capacity(servecast, tmp_path, saved):
    stored = saved("capacity")
    page = report(servecast, tmp_path / "capacity")
    assert page["answer"][0]["text"] == stored["verdict"]
    assert page["study"]["capacity"] == 49.4
    for shown, point in zip(page["study"]["points"], stored["points"], strict=True):
        assert (shown["load"], shown["holds"]) == (point["load"], point["holds"])
        assert_shows(shown["metrics"], point["metrics"])
    assert servecast("predict", "-c", "capacity/resolved.yaml").returncode == 0


def test_a_recommendation(servecast, tmp_path, saved):
    stored = saved("recommendation")
    study = report(servecast, tmp_path / "recommendation")["study"]
    assert study["views"] == stored["views"]
    for shown, candidate in zip(study["candidates"], stored["candidates"], strict=True):
        assert shown["candidate_id"] == candidate["candidate_id"]
        assert_shows(shown["metrics"], candidate["metrics"])
    best = "recommendation/recommendations/0001.yaml"
    assert answer(servecast("predict", "-c", best, "--format", "json"))["completed_requests"] == 20
    assert "vllm serve Qwen/Qwen3-8B" in servecast("deploy", best).stdout


def test_a_calibration(servecast, tmp_path, saved):
    stored = saved("calibration")
    assert report(servecast, tmp_path / "calibration")["measured"]["calibration"] == stored
    load = [*MODEL, "--isl", 500, "--osl", 20, "--concurrency", 2, "--format", "json"]
    before = answer(servecast("predict", *load))
    after = answer(servecast("predict", *load, "--calibration", "calibration/calibration.json"))
    (run,) = stored["runs"]
    for name in ("ttft_ms", "tpot_ms"):
        correction = run["fitted"][name] / run["before"][name]
        assert after[f"mean_{name}"] == pytest.approx(before[f"mean_{name}"] * correction, rel=0.05)


def test_a_store_of_operator_tables(servecast):
    keys = ["estimation_mode=op_level", "database_mode=HYBRID", "systems_paths=[tables.store]"]
    flags = ["--isl", 128, "--osl", 2, "--concurrency", 1, "--requests", 1, "--detail", "source"]
    flags += [f"--set=engine.{key}" for key in keys]
    summary = answer(servecast("predict", *MODEL, *flags, "--format", "json"))
    prefill, _ = summary["details"]["sections"]["source"]["phases"]
    (qkv,) = (one for one in prefill["operations"] if one["name"] == "context_qkv_gemm")
    layers, row_ms = 36, 0.2
    assert (qkv["origin"], qkv["latency_ms"]) == ("measured", pytest.approx(layers * row_ms))


def test_a_trie_of_hints(servecast):
    """It was learnt from one chat of two calls."""
    rows = [row(0, [1], 3), row(1000, [1, 2], 3)]
    assert seen(servecast, "hints.json", rows, "reuse_after") == [1, 0]
