"""`servecast capacity`. With the fixed timing here, the worker serves ten requests a second."""

import json

import pytest

WORKER = "engine.workers.aggregated"
DEPLOYMENT = [
    *("--model", "Qwen/Qwen3-8B", "--hardware", "h100"),
    f"--set={WORKER}.timing={{type: fixed, prefill_ms: 100, decode_ms: 0}}",
    f"--set={WORKER}.scheduler.max_sequences=1",
]
LENGTHS = ["--isl", 100, "--osl", 1, "--requests", 200]
STEADY = "--set=traffic.load={type: constant_rate, requests_per_second: 1}"


def capacity(servecast, *flags, status=0):
    done = servecast("capacity", *DEPLOYMENT, *flags, "--format=json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("replicas", [1, 3])
def test_the_rate_is_the_one_at_which_a_queue_begins(servecast, replicas):
    found = capacity(servecast, *LENGTHS, STEADY, "--replicas", replicas, "--slo", "p99_ttft<101ms")
    assert found["capacity"] == pytest.approx(10 * replicas, rel=0.011)
    assert found["load_unit"] == "requests/s"
    for point in found["points"]:
        assert point["holds"] == (point["load"] <= found["capacity"])
    assert found["points"][0]["load"] <= found["capacity"] / 4


def test_a_closed_loop_holds_as_many_as_can_wait_within_the_limit(servecast):
    found = capacity(servecast, *LENGTHS, "--concurrency", 64, "--slo", "p99_ttft<750ms")
    assert (found["capacity"], found["load_key"]) == (7, "traffic.load.concurrency")


def test_a_trace_is_sped_up(servecast, tmp_path):
    rows = [{"timestamp": 400 * i, "input_length": 100, "output_length": 1} for i in range(100)]
    (tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = capacity(servecast, "--trace", "trace.jsonl", "--slo", "p99_ttft<101ms")
    assert found["load_key"] == "traffic.load.speedup"
    assert found["capacity"] == pytest.approx(4, rel=0.011)


def test_the_saved_configuration_holds_at_the_capacity(servecast, tmp_path):
    done = servecast("capacity", *DEPLOYMENT, *LENGTHS, "--slo=p90_ttft<300ms", "--output-dir=out")
    assert done.stdout.startswith("Holds up to")
    assert max(map(len, done.stdout.splitlines())) <= 100
    found = json.loads((tmp_path / "out" / "capacity.json").read_text())
    (point,) = [point for point in found["points"] if point["load"] == found["capacity"]]
    summary = json.loads(servecast("predict", "-c", "out/resolved.yaml", "--format=json").stdout)
    assert summary["slo_met"]
    assert summary["p90_ttft_ms"] == point["metrics"]["p90_ttft_ms"]


def test_a_limit_below_the_idle_latency_has_no_capacity(servecast):
    found = capacity(servecast, *LENGTHS, "--slo", "p99_ttft<50ms", status=1)
    assert found["capacity"] is None
    assert found["verdict"].startswith("No load holds")


def test_a_closed_loop_needs_a_limit(servecast):
    done = servecast("capacity", *DEPLOYMENT, *LENGTHS, "--concurrency", 4)
    assert (done.returncode, "--slo" in done.stderr) == (2, True)


@pytest.mark.parametrize("limit", [[], ["--slo", "p99_ttft<5s"]])
def test_short_traffic_does_not_flatter_the_capacity(servecast, limit):
    found = capacity(servecast, "--isl", 100, "--osl", 1, "--requests", 30, STEADY, *limit)
    assert found["capacity"] == pytest.approx(10, rel=0.02)
    assert all(point["holds"] == (point["load"] <= found["capacity"]) for point in found["points"])


@pytest.mark.parametrize("hints", [[], ["--set=router.hints=oracle"]])
def test_a_short_trace_is_repeated(servecast, tmp_path, hints):
    rows = [{"timestamp": 400 * i, "input_length": 100, "output_length": 1} for i in range(30)]
    (tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = capacity(servecast, "--trace", "trace.jsonl", *hints)
    assert found["capacity"] == pytest.approx(4, rel=0.02)


def test_traffic_that_cannot_go_on_is_called_short(servecast):
    steps = "--set=traffic.load.rate_schedule=[{at_seconds: 0, factor: 2}]"
    found = capacity(servecast, *LENGTHS, "--requests", 30, STEADY, steps, "--slo", "p99_ttft<2s")
    assert any("too soon to tell" in warning for warning in found["warnings"])
    assert "as the base rate (the peak is 2 times that)" in found["verdict"]


def test_shedding_is_not_keeping_up(servecast):
    queue = "prefill_busy_threshold_frac: 0.001, request_queue_limit_per_worker: 2"
    found = capacity(servecast, *LENGTHS, STEADY, f"--set=router={{policy: kv_router, {queue}}}")
    assert found["capacity"] == pytest.approx(10, rel=0.03)


def test_no_lighter_load_is_tried_for_prompts_over_the_context(servecast):
    found = capacity(servecast, *LENGTHS, "--context-length", 50, status=1)
    assert len(found["points"]) == 1
