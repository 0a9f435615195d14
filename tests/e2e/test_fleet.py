"""Faults and the planner as a user meets them. A prefill takes 40 ms and a decode step 10 ms."""

import json

import pytest

TWO_POOLS = {"mode": "disaggregated"}


def row(ms, output=3, prompt=600):
    blocks = list(range(-(-prompt // 512)))
    return {"timestamp": ms, "input_length": prompt, "output_length": output, "hash_ids": blocks}


@pytest.fixture
def predict(servecast):
    def run(rows, *flags, replicas=2, engine=None, worker=None, command="predict", **sections):
        (servecast.folder / "trace.jsonl").write_text("\n".join(map(json.dumps, rows)))
        pool = {
            "parallelism": {"replicas": replicas},
            "timing": {"type": "fixed", "prefill_ms": 40, "decode_ms": 10},
            "kv_cache": {"block_size": 64, "capacity": {"type": "fixed", "blocks": 128}},
            **(worker or {}),
        }
        document = {
            "engine": {
                "model": "meta-llama/Meta-Llama-3.1-8B",
                "hardware": "h100_sxm",
                "workers": dict.fromkeys(["prefill", "decode"] if engine else ["aggregated"], pool),
                **(engine or {}),
            },
            "traffic": {
                "source": {"type": "trace", "paths": ["trace.jsonl"]},
                "load": {"type": "trace_timestamps"},
            },
            **sections,
        }
        (servecast.folder / "run.yaml").write_text(json.dumps(document))
        if command != "predict":
            return servecast(command, "-c", "run.yaml", *flags)
        saving = ["--output-dir", "out", "--overwrite", "--capture-per-request"]
        done = servecast("predict", "-c", "run.yaml", *saving, *flags)
        done.text = " ".join(done.stdout.split())
        if done.returncode == 0:
            done.report = json.loads((servecast.folder / "out/prediction.json").read_text())
        return done

    return run


def column(done, key):
    assert done.returncode == 0, done.stderr
    return [row[key] for row in done.report["per_request"]]


def lines(servecast, name):
    return [json.loads(line) for line in (servecast.folder / "out" / name).read_text().splitlines()]


def test_a_slowdown_multiplies_pass_times_while_it_lasts(predict):
    rows = [row(0), row(0), row(2000, prompt=60), row(2000, prompt=60)]
    done = predict(rows, faults=[{"worker": 0, "slowdown": 3, "duration_seconds": 1}])
    first, second, third, fourth = column(done, "e2e_latency_ms")
    assert (first, third) == (3 * second, fourth)
    assert done.report["faults"]["slowed_worker_seconds"] == 1


LOSS = [{"worker": 0, "at_seconds": 0.105, "down_seconds": 1}]


def test_a_stream_goes_on_from_its_last_token_on_another_worker(predict):
    undisturbed = column(predict([row(0, 20)]), "e2e_latency_ms")[0]
    done = predict([row(0, 20)], "--explain", faults=LOSS)
    # It loses half a step, and its next token takes a prefill in place of a step.
    assert column(done, "e2e_latency_ms") == [undisturbed + 5 + 40 - 10]
    assert column(done, "retried_at_ms") == [[105]]
    assert (column(done, "output_length"), column(done, "decode_worker_idx")) == ([20], [1])
    assert column(done, "causes_ns")[0]["e2e_latency"]["fault"] == 40e6
    assert done.report["faults"]["interrupted_requests"] == 1
    assert "interrupted 1 request, of which 0 failed" in done.text


@pytest.mark.parametrize("router", [{"max_retries": 0}, {"resume_streams": False}])
def test_a_request_that_is_not_retried_fails(predict, router):
    done = predict([row(0, 20), row(0, 20)], faults=LOSS, router=router)
    assert column(done, "terminal_status") == ["failed", "completed"]
    assert column(done, "rejection_reason") == ["worker_lost", None]
    assert "1 of 2 requests failed: their worker was lost" in done.text


def test_requests_wait_for_the_only_worker_which_has_lost_its_cache(predict, servecast):
    captures = ["--capture-kv-events", "--capture-telemetry", "--export-trace"]
    done = predict([row(0), row(500), row(2000)], *captures, replicas=1, faults=LOSS)
    assert column(done, "first_admit_ms") == [0, 1105, 2000]
    assert column(done, "reused_input_tokens") == [0, 0, 576]
    events = lines(servecast, "kv-events.jsonl")
    assert [event["at_ms"] for event in events if "cleared" in event["data"]] == [105]
    samples = lines(servecast, "telemetry-samples.jsonl")
    down = [(s["sampled_at_ms"], s["down_decode_ids"]) for s in samples if "down_decode_ids" in s]
    assert down == [(1000, [0])]
    trace = json.loads((servecast.folder / "out/trace.json").read_text())["traceEvents"]
    assert [event["ts"] for event in trace if event["name"] == "down"] == [105_000, 1_105_000]


@pytest.mark.parametrize(("role", "at_seconds"), [("prefill", 0.02), ("decode", 0.105)])
def test_either_pool_may_lose_a_worker(predict, role, at_seconds):
    faults = [{"role": role, "worker": 0, "at_seconds": at_seconds, "down_seconds": 1}]
    done = predict([row(0, 20)], engine=TWO_POOLS, faults=faults)
    assert column(done, "retried_at_ms") == [[1000 * at_seconds]]
    assert column(done, "output_length") == [20]


BUSY = [row(0, 2200, 4096), row(23000)]
LATENCY = {"policy": "enabled", "target": "latency", "max_num_gpus": 3}


def steps(done, key, *fields):
    assert done.returncode == 0, done.stderr
    return [tuple(item[field] for field in fields) for item in done.report["planner"][key]]


def test_a_worker_is_paid_for_while_it_starts(predict, servecast):
    flags = ["--capture-telemetry", "--gpu-price", "3600"]
    done = predict(BUSY, *flags, replicas=1, worker={"startup_seconds": 7}, planner=LATENCY)
    assert steps(done, "scaling_events", "at_s", "to_count") == [(5, 2), (15, 3)]
    assert steps(done, "ticks", "decided_by") == [("load",), ("starting",)] * 2
    assert done.report["decode_worker_seconds"] == pytest.approx(3 * 23.06 - 5 - 15)
    assert done.report["dollars_per_hour"] == pytest.approx(3600 * done.report["mean_gpus"])
    # A sample comes before the decision at its time.
    samples = lines(servecast, "telemetry-samples.jsonl")
    starting = [s["sampled_at_ms"] / 1000 for s in samples if s["starting_decode_ids"] == [1]]
    assert starting == [6, 7, 8, 9, 10, 11]
    assert "on a mean of 2.13 GPUs" in done.text


def test_belady_runs_through_losses_and_on_workers_that_the_planner_adds(predict):
    belady = "--set=engine.workers.aggregated.kv_cache.eviction_policy=belady"
    done = predict([row(0, 20), row(200), row(2000)], belady, faults=LOSS)
    assert column(done, "decode_worker_idx") == [1, 1, 0]
    rows = [*BUSY, row(23000), row(23000)]
    done = predict(rows, belady, replicas=1, planner=LATENCY)
    assert sorted(column(done, "decode_worker_idx")[1:]) == [0, 1, 2]


def test_a_request_is_good_within_all_three_limits(predict):
    rows = [row(0, 3), row(1000, 20)]  # 60 and 230 ms long
    for ttft_ms, good in ((50, 1), (30, 0)):
        done = predict(rows, evaluation={"sla": {"ttft_ms": ttft_ms, "itl_ms": 11, "e2e_ms": 100}})
        assert done.report["goodput_completed_requests"] == good


def test_a_busy_worker_drains_and_takes_no_more(predict):
    done = predict([row(0), row(0, 700), row(6000), row(6000)], planner={"policy": "enabled"})
    end = column(done, "terminal_time_ms")[1] / 1000
    assert column(done, "decode_worker_idx") == [0, 1, 0, 0]
    assert steps(done, "lifecycle_operations", "at_s", "worker_id", "state") == [
        (5, 1, "draining"),
        (end, 1, "removed"),
    ]


def test_the_planner_goes_on_until_a_time_cap(predict):
    cap = ["--set", "traffic.stop.max_virtual_time_seconds=20"]
    done = predict([row(0), row(60_000)], *cap, planner={"policy": "enabled"})
    assert done.report["decode_worker_seconds"] == pytest.approx(25)


def test_a_forecast_finds_the_fewest_workers_within_the_sla(servecast):
    def run(replicas, *settings):
        done = servecast(
            *("predict", "--model", "meta-llama/Meta-Llama-3.1-8B", "--hardware", "h100_sxm"),
            *("--isl", 4000, "--osl", 100, "--rate", 25, "--requests", 1500),
            *("--replicas", replicas, "--output-dir", "out", "--overwrite", *settings),
            *("--set", "evaluation.sla={ttft_ms: 1000, itl_ms: 40}"),
        )
        assert done.returncode == 0, done.stderr
        done.report = json.loads((servecast.folder / "out/prediction.json").read_text())
        return done

    keys = "policy: enabled, target: sla, throughput_adjustment_interval_seconds: 40"
    done = run(8, "--set", f"planner={{{keys}}}")
    [(at_s, workers)] = steps(done, "scaling_events", "at_s", "to_count")
    assert at_s == 40
    assert run(workers).report["mean_tpot_ms"] < 40 < run(workers - 1).report["mean_tpot_ms"]
    assert done.report["planner"]["metadata"]["load_predictor"] == "autoregressive"
    assert "autoregressive fit in place of arima" in " ".join(done.stdout.split())


def test_compare_varies_the_planner_and_counts_mean_gpus(predict):
    vary = ["--vary", "planner.policy=disabled,enabled"]
    done = predict(BUSY, *vary, replicas=1, command="compare", planner=LATENCY)
    assert done.returncode == 0, done.stderr
    assert "2.35" in done.stdout


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"faults": [{"worker": 2, "slowdown": 2}]}, "must be from 0 to 1"),
        ({"faults": [{"worker": 0}]}, "add slowdown or down_seconds"),
        ({"faults": [{"worker": 0, "slowdown": 0.5}]}, "from 1 to 1000"),
        ({"faults": [{"worker": 0, "slowdown": 2, "role": "decode"}]}, "no such pool"),
        ({"faults": LOSS, "engine": TWO_POOLS}, "prefill or decode"),
        ({"planner": {"policy": "enabled", "target": "sla"}}, "evaluation.sla.ttft_ms"),
        ({"planner": {"policy": "enabled", "min_workers": 9}}, "planner.max_num_gpus"),
        ({"planner": {"fpm_sample_bucket_size": 5}}, "must be a square"),
        ({"planner": {"max_gpus": 5}}, "max_num_gpus"),
    ],
)
def test_bad_keys_are_refused_with_a_remedy(predict, sections, message):
    done = predict([row(0)], **sections)
    assert done.returncode == 2
    assert message in done.stderr
