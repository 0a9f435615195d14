"""The functions that make many runs."""

import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import servecast

DEPLOYMENT = {"model": "Qwen/Qwen3-8B", "hardware": "h100"}
LOAD = {"isl": 2000, "osl": 20, "rate": 8, "requests": 40}
ROWS = [{"timestamp": 50 * i, "input_length": 2000, "output_length": 9} for i in range(20)]


@pytest.fixture(autouse=True)
def _nothing_is_written_or_printed(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    yield
    assert (list(tmp_path.iterdir()), capfd.readouterr()) == ([], ("", ""))


def test_a_recommendation_runs_under_predict_with_the_metrics_of_its_row():
    found = servecast.recommend(
        model="Qwen/Qwen3-8B",
        hardware=["h100", "h200"],
        **LOAD,
        slo=["p99_ttft<200ms", "p99_tpot<30ms"],
        gpu_price={"h100": 2, "h200": 9},
        set={"engine.mode": "aggregated"},
    )
    run = servecast.predict(found.configurations[0])
    assert run.summary["slo_met"]
    assert run.configuration["engine"]["hardware"] == "h100_sxm"
    (best,) = [
        row for row in found.rows if row["candidate_id"] == found.summary["views"]["top_n"][0]
    ]
    assert best["p99_ttft_ms"] == run.summary["p99_ttft_ms"]
    assert "h100" in repr(found)
    assert found._repr_html_().startswith("<table>")


def test_a_limit_that_nothing_meets_raises():
    with pytest.raises(servecast.Error, match="TTFT"):
        servecast.recommend(**DEPLOYMENT, trace=ROWS, slo="p99_ttft<1ms")


def test_a_target_and_a_cap_on_gpus_steer_the_search():
    found = servecast.recommend(**DEPLOYMENT, **LOAD, target="throughput", max_gpus=2)
    assert max(row["used_gpus"] for row in found.summary["candidates"]) == 2


def test_capacity_gives_its_curve():
    found = servecast.capacity(**DEPLOYMENT, **LOAD, slo="p99_ttft<300ms")
    latencies = [row["p99_ttft_ms"] for row in found.rows]
    assert min(latencies) < 300 < max(latencies)
    assert found._repr_html_().startswith("<table>")


def test_a_calibration_applies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibrated")
    (folder / "run.csv").write_text("isl,osl,concurrency,ttft_ms,tpot_ms\n500,20,2,61.5,9.25\n")
    command = [Path(servecast.__file__).parents[2] / "servecast", "calibrate", "run.csv", "-o", "a"]
    command += ["--model", "Qwen/Qwen3-8B", "--hardware", "h200"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    load = {"isl": 500, "osl": 20, "concurrency": 2}
    run = servecast.predict(
        model="Qwen/Qwen3-8B", hardware="h200", **load, calibration=folder / "a"
    )
    assert run.summary["mean_tpot_ms"] == pytest.approx(9.25, rel=0.03)


def test_compare_gives_a_row_for_each_variant():
    comparison = servecast.compare(**DEPLOYMENT, trace=ROWS, vary={"replicas": range(1, 4)})
    assert [row["gpus"] for row in comparison.rows] == [1, 2, 3]
    last = comparison.rows[2]
    assert last["engine.workers.aggregated.parallelism.replicas"] == 3
    run = servecast.predict(**DEPLOYMENT, trace=ROWS, replicas=3)
    assert last["p99_ttft_ms"] == run.summary["p99_ttft_ms"]
    assert repr(comparison).startswith("Against replicas=1")
    assert comparison._repr_html_().startswith("<table>")


def test_runs_and_dicts_can_be_compared():
    run = servecast.predict(**DEPLOYMENT, trace=ROWS)
    other = {"engine": {**DEPLOYMENT, "hardware": "h200"}}
    comparison = servecast.compare(run, other, gpu_price={"h100": 2, "h200": 3})
    assert [row["name"] for row in comparison.rows] == ["config 1", "config 2"]
    assert [row["dollars_per_hour"] for row in comparison.rows] == pytest.approx([2, 3])
    assert comparison.rows[0]["mean_ttft_ms"] == run.summary["mean_ttft_ms"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "two or more"),
        ({"vary": {"tp": 2}}, "dict of lists"),
        ({"vary": {"tp": "1,2"}}, "dict of lists"),
        ({"vary": {"tp": [3, 5]}}, "every variant failed"),
        ({"vary": {"tp": [1, 2]}, "threads": 0}, "threads takes"),
    ],
)
def test_a_comparison_that_fails_raises_its_cause(arguments, message):
    with pytest.raises(servecast.Error, match=message):
        servecast.compare(**DEPLOYMENT, **arguments)


@pytest.mark.parametrize(
    ("study", "arguments"),
    [
        ("compare", {"vary": {"tp": [1, 2]}}),
        ("recommend", {"slo": "p99_ttft<2s"}),
        ("capacity", {"slo": "p99_ttft<2s"}),
    ],
)
def test_another_thread_runs_meanwhile_and_can_interrupt(study, arguments):
    # The timer can fire during the call only if the GIL is released.
    timer = threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1))
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    started = time.process_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            getattr(servecast, study)(**DEPLOYMENT, rate=9, requests=5_000_000, **arguments)
    finally:
        timer.join()
        signal.signal(signal.SIGUSR1, previous)
    assert time.process_time() - started < 4


def test_runs_on_different_rows_are_not_compared():
    runs = [servecast.predict(**DEPLOYMENT, trace=rows) for rows in (ROWS, ROWS[:3])]
    with pytest.raises(servecast.Error, match="different rows"):
        servecast.compare(*runs)


def test_an_interrupted_search_keeps_its_best_so_far():
    endless = {"optimizer.algorithm": "exhaustive"}
    load = {**LOAD, "requests": 2000}
    ctrl_c = threading.Timer(3, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    ctrl_c.start()
    try:
        with pytest.raises(KeyboardInterrupt) as stop:
            servecast.recommend(**DEPLOYMENT, **load, target="throughput", max_gpus=64, set=endless)
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, previous)
    assert servecast.predict(stop.value.args[0].configurations[0]).summary["completed_requests"]
