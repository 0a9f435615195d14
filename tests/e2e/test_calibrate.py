"""Calibration against a known truth: the same GPU with less bandwidth and arithmetic."""

import json
import math

import pytest

MODEL = ["--model", "Qwen/Qwen3-8B", "--hardware", "h200"]
SLOW_GPU = """\
generation: hopper
memory_gib: 141
memory_gb_per_second: 3000
bf16_tflops: 700
"""
LOADS = [(500, 40, 2), (1500, 40, 4), (1000, 40, 8)]
TABLE = "isl,osl,concurrency,ttft_ms,tpot_ms\n500,20,2,61.5,9.25\n"


def as_json(servecast, *args):
    done = servecast(*args, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def load_flags(isl, osl, clients):
    return ["--isl", isl, "--osl", osl, "--concurrency", clients, "--requests", 10 * clients]


@pytest.fixture
def slow(tmp_path):
    (tmp_path / "slow.yaml").write_text(SLOW_GPU)
    return ["--model", "Qwen/Qwen3-8B", "--hardware", "slow.yaml"]


@pytest.fixture
def read(servecast, tmp_path):
    """Calibrates on one file with this content, and gives the calibration."""

    def run(content, *flags):
        if not isinstance(content, str):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / "results").write_text(content)
        return as_json(servecast, "calibrate", *MODEL, "results", *flags)

    return run


def test_three_runs_predict_a_fourth(servecast, tmp_path, slow):
    table = "isl,osl,concurrency,ttft_ms,tpot_ms\n"
    for load in LOADS:
        run = as_json(servecast, "predict", *slow, *load_flags(*load))
        table += ",".join(map(str, [*load, run["mean_ttft_ms"], run["mean_tpot_ms"]])) + "\n"
    (tmp_path / "runs.csv").write_text(table)
    done = servecast("calibrate", *MODEL, "runs.csv", "-o", "mine.cal")
    assert done.stdout.startswith("Median error on runs left out of the fit: TTFT from")
    assert max(map(len, done.stdout.splitlines())) <= 100

    fourth = load_flags(800, 40, 6)
    truth = as_json(servecast, "predict", *slow, *fourth)
    before = as_json(servecast, "predict", *MODEL, *fourth)
    after = as_json(servecast, "predict", *MODEL, *fourth, "--calibration", "mine.cal")
    assert before["mean_tpot_ms"] < 0.8 * truth["mean_tpot_ms"]
    assert after["mean_tpot_ms"] == pytest.approx(truth["mean_tpot_ms"], rel=0.03)
    assert after["mean_ttft_ms"] == pytest.approx(truth["mean_ttft_ms"], rel=0.08)
    assert not any("calibration" in warning for warning in after["warnings"])
    for metric, interval in after["intervals"].items():
        low, high = before["intervals"][metric]
        assert interval[1] / interval[0] < 0.9 * high / low


def test_a_log_cut_from_a_longer_run_gives_the_same_speed(servecast, tmp_path, slow, read):
    load = ["--isl", 600, "--osl", 60, "--rate", 30, "--requests", 90]
    truth = as_json(
        servecast, "predict", *slow, *load, "--output-dir", "o", "--capture-per-request"
    )
    rows = map(json.loads, (tmp_path / "o" / "requests.jsonl").read_text().splitlines())
    read(sorted(rows, key=lambda row: row["arrival_time_ms"])[:40], "-o", "half.cal")
    after = as_json(servecast, "predict", *MODEL, *load, "--calibration", "half.cal")
    assert after["mean_e2e_latency_ms"] == pytest.approx(truth["mean_e2e_latency_ms"], rel=0.04)


def test_it_warns_of_whatever_was_not_measured(servecast, read):
    read(TABLE, "-o", "mine.cal")

    def warnings(*flags):
        run = as_json(servecast, "predict", *MODEL, "--calibration", "mine.cal", *flags)
        return " ".join(warning for warning in run["warnings"] if "calibration" in warning)

    same = load_flags(500, 20, 2)
    assert warnings(*same) == ""
    assert "prompts of 4,000 tokens (measured: 500)" in warnings(*load_flags(4000, 20, 2))
    assert "in flight per worker" in warnings(*load_flags(500, 20, 8))
    assert "is of Qwen/Qwen3-8B with vLLM on h200_sxm" in warnings(*same, "--tp", 2)
    assert "Calibrate again" in warnings(*same, "--set", "engine.gemm_quant_mode=fp8")


def test_other_commands_and_saved_runs_apply_it(servecast, tmp_path, read):
    fitted = read(TABLE, "-o", "mine.cal")["runs"][0]["fitted"]["tpot_ms"]
    flags = [*MODEL, *load_flags(500, 20, 2), "--calibration", "mine.cal"]
    run = as_json(servecast, "predict", *flags, "--output-dir", "out")
    assert run["mean_tpot_ms"] == pytest.approx(fitted, rel=1e-3)
    assert str(tmp_path / "mine.cal") in (tmp_path / "out" / "resolved.yaml").read_text()
    variants = as_json(servecast, "compare", *flags, "--vary", "replicas=1,2")["variants"]
    assert variants[0]["metrics"]["mean_ttft_ms"] == run["mean_ttft_ms"]
    assert servecast("deploy", *flags).returncode == 0


def metric(value, unit="ms", key="avg", **more):
    return {key: value, "unit": unit, **more}


def aiperf_summary(config):
    return {
        "request_latency": metric(237.25),
        "request_count": metric(20.0, "requests"),
        "time_to_first_token": metric(61.5),
        "inter_token_latency": metric(9.25),
        "input_sequence_length": metric(500.0, "tokens", std=0.0),
        "output_sequence_length": metric(20.0, "tokens", std=0.0),
        "input_config": config,
    }


BENCH = {"num_prompts": 20, "completed": 20, "request_rate": "inf", "max_concurrency": 2}
BENCH |= {"total_input_tokens": 10000, "total_output_tokens": 400}
SGLANG = {"backend": "sglang-oai", "request_rate": math.inf, "max_concurrency": 2, "completed": 20}
SGLANG |= {"total_input_tokens": 10000, "total_output_tokens": 400, "concurrency": 1.93}
SGLANG |= {"total_output_tokens_retokenized": 398, "mean_ttft_ms": 61.5, "mean_tpot_ms": 9.25}
PHASES = [
    {"name": "warmup", "kind": "warmup", "type": "concurrency", "concurrency": 9},
    {"name": "main", "kind": "profiling", "type": "concurrency", "concurrency": 2},
]


@pytest.mark.parametrize(
    "content",
    [
        "Monday\n\nISL;OSL;Concurrency;Mean TTFT (s);TPOT (ms)\r\n500;20;2;0,0615;9,25\r\n",
        [aiperf_summary({"loadgen": {"concurrency": 2}})],
        [aiperf_summary({"phases": PHASES})],
        [
            BENCH
            | {"mean_ttft_ms": 61.5, "mean_tpot_ms": 9.25, "mean_itl_ms": 5, "median_ttft_ms": 7}
        ],
        [BENCH | {"mean_ttft": 0.0615, "mean_tpot": 0.00925}],
        [BENCH | {"mean_ttft_ms": 61.5, "mean_tpot_ms": 9.25, "burstiness": math.inf}],
        [SGLANG],
    ],
)
def test_every_summary_of_one_run_gives_the_same_fit(read, content):
    assert read(content)["corrections"] == pytest.approx(read(TABLE)["corrections"])


def test_sglang_says_how_its_random_lengths_vary(read):
    row = SGLANG | {
        "dataset_name": "random",
        "random_range_ratio": 0.25,
        "total_output_tokens": 401,
    }
    table = "isl,osl,min_length_ratio,concurrency,ttft_ms,tpot_ms\n800,32.08,0.25,2,61.5,9.25\n"
    calibration = read([row])
    assert calibration["corrections"] == pytest.approx(read(table)["corrections"])
    assert calibration["warnings"] == []


def test_inferencex_rows_bring_their_layout_and_length_range(read):
    row = {"hw": "h200-nv", "conc": 2, "isl": 500, "osl": 20, "tp": 2, "ep": 1}
    calibration = read([row | {"dp_attention": "false", "median_ttft": 0.05, "median_tpot": 0.005}])
    (run,) = calibration["runs"]
    assert (run["name"], run["statistic"]) == ("450 in, 18 out, 2 at a time", "median")
    assert run["measured"] == {"ttft_ms": 50, "tpot_ms": 5}
    assert calibration["deployments"][0]["name"].endswith("(TP 2)")
    assert calibration["warnings"] == []


# Arrival, TTFT and whole time in ms, for 300 tokens in and 11 out.
REQUESTS = [(0, 40, 140), (700, 50, 170)]
EPOCH_MS = 1_800_000_000_000


def aiperf_record(start, ttft, total, phase="profiling"):
    values = {"time_to_first_token": ttft, "request_latency": total}
    values |= {"input_sequence_length": 300, "output_sequence_length": 11}
    return {
        "metadata": {"request_start_ns": (EPOCH_MS + start) * 10**6, "benchmark_phase": phase},
        "metrics": {name: metric(value, key="value") for name, value in values.items()},
        "error": None,
    }


def dynamo_record(start, ttft, total):
    request = {"input_tokens": 300, "output_tokens": 11, "request_received_ms": EPOCH_MS + start}
    request |= {"ttft_ms": ttft, "total_time_ms": total}
    event = {"schema": "dynamo.request.trace.v1", "event_type": "request_end", "request": request}
    return {"timestamp": start, "event": event}


DETAILED = {"start_times": [5.0, 5.7, 6.0], "input_lens": [300] * 3, "output_lens": [11, 11, 0]}
DETAILED |= {"ttfts": [0.04, 0.05, 0], "itls": [[0.01] * 10, [0.06, 0.06], []]}


@pytest.mark.parametrize(
    "content",
    [
        [aiperf_record(-900, 800, 900, "warmup"), *(aiperf_record(*one) for one in REQUESTS)],
        [dynamo_record(*one) for one in reversed(REQUESTS)],
        [BENCH | DETAILED | {"mean_ttft_ms": 45}],
        "arrival_s,input_tokens,output_tokens,ttft_ms,tpot_ms\n0,300,11,40,10\n0.7,300,11,50,12\n",
        [
            {"input_toks": 300, "output_toks": 11, "arrival_time": 1.8e9, "queued_ts": start / 1e3}
            | {"first_token_ts": (start + ttft) / 1e3, "last_token_ts": (start + total) / 1e3}
            for start, ttft, total in REQUESTS
        ],
    ],
)
def test_every_log_of_two_requests_is_read_alike(read, content):
    (run,) = read(content)["runs"]
    assert run["measured"] == pytest.approx({"ttft_ms": 45, "tpot_ms": 11})
    assert (run["input_tokens"], run["output_tokens"]) == (300, 11)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n", "holds no measured latencies; it has a, b"),
        (TABLE + "500,20,2,-4,9\n", "results:3: ttft_ms is"),
        (TABLE + "500,20,2.5,4,9\n", "results:3: concurrency is"),
        (TABLE.replace("ttft_ms", "ttft"), "ttft has no unit; call the column ttft_ms"),
        (TABLE + "500,20,4,0.0615,0.00925\n", "TPOT of 0.00925 ms, but the shortest pass"),
        (TABLE.replace("_ms", "_s"), "check the results' unit"),
        ("concurrency,ttft_ms\n2,50\n", "its lengths are unknown"),
        ("model,isl,osl,concurrency,ttft_ms\na,9,9,1,5\nb,9,9,1,5\n", "each deployment on its own"),
        ("arrival,input_tokens,output_tokens,ttft_ms\n3,9,9,5\n", "or give --time-unit"),
    ],
)
def test_bad_results_are_named_and_nothing_is_written(servecast, tmp_path, content, message):
    (tmp_path / "results").write_text(content)
    done = servecast("calibrate", *MODEL, "results", "-o", "mine.cal")
    assert done.returncode == 1
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


@pytest.mark.parametrize(
    "config",
    [
        {"endpoint": {"model_names": ["Qwen/Qwen3-0.6B"]}},
        {"models": {"items": [{"name": "Qwen/Qwen3-0.6B"}]}},
    ],
)
def test_an_aiperf_log_has_the_model_of_its_summary(servecast, tmp_path, config):
    (tmp_path / "run").mkdir()
    log = "".join(json.dumps(aiperf_record(*one)) + "\n" for one in REQUESTS)
    (tmp_path / "run" / "profile_export.jsonl").write_text(log)
    summary = aiperf_summary(config)
    (tmp_path / "run" / "profile_export_aiperf.json").write_text(json.dumps(summary, indent=2))
    (warning,) = as_json(servecast, "calibrate", *MODEL, "run")["warnings"]
    assert "The results are of Qwen/Qwen3-0.6B" in warning


def test_it_is_not_recommended_if_it_does_harm_nor_trusted_if_untested(servecast, tmp_path, read):
    plain = as_json(servecast, "predict", *MODEL, *load_flags(500, 20, 2))
    tpot = plain["mean_tpot_ms"]
    low, high = plain["intervals"]["mean_tpot_ms"]
    own = read(TABLE)["intervals"]["mean_tpot"]
    assert own["high"] / own["low"] == pytest.approx(high / low, rel=1e-3)

    rows = "".join(f"500,20,2,{tpot * factor}\n" for factor in (0.7, 1.4))
    (tmp_path / "runs.csv").write_text("isl,osl,concurrency,tpot_ms\n" + rows)
    text = servecast("calibrate", *MODEL, "runs.csv", "-o", "mine.cal").stdout
    assert "predicts TPOT worse than no calibration" in text
    assert "Apply it" not in text


def test_a_scaled_token_budget_warns_at_any_other_budget(servecast, tmp_path, read):
    calibration = read(TABLE)
    calibration["corrections"]["token_budget"] = 2
    (tmp_path / "mine.cal").write_text(json.dumps(calibration))

    def warnings(budget):
        key = f"engine.workers.aggregated.scheduler.max_batched_tokens={budget}"
        flags = [*load_flags(500, 20, 2), "--calibration", "mine.cal", "--set", key]
        return " ".join(as_json(servecast, "predict", *MODEL, *flags)["warnings"])

    assert "max_batched_tokens" not in warnings(*calibration["max_batched_tokens"])
    assert "simulates max_batched_tokens 3000 as 6000" in warnings(3000)


def test_a_calibration_on_text_does_not_vouch_for_images(servecast, tmp_path):
    model = ["--model", "Qwen/Qwen3-VL-8B-Instruct", "--hardware", "h200"]
    (tmp_path / "runs.csv").write_text(TABLE)
    as_json(servecast, "calibrate", *model, "runs.csv", "-o", "mine.cal")
    images = ["--set", "traffic.source.images={height: 224, width: 224}"]
    flags = [*load_flags(500, 20, 2), *images, "--calibration", "mine.cal"]
    warnings = as_json(servecast, "predict", *model, *flags)["warnings"]
    assert any("No vision tower was measured" in warning for warning in warnings)


def test_a_missing_latency_is_pointed_out(read):
    (warning,) = read(TABLE.replace("tpot_ms", "per_token"))["warnings"]
    assert "a run has no TPOT" in warning


def test_a_damaged_calibration_is_named(servecast, tmp_path, read):
    whole = json.dumps(read(TABLE))
    for text, message in [
        (whole[:200], "bad.cal is damaged"),
        (whole.replace('"decode":', '"decoded":'), "corrections.decode must be a number"),
        (whole.replace('"prefill": ', '"prefill": -'), "corrections.prefill must be a number"),
        (whole.replace('"format_version": 1', '"format_version": 2'), "upgrade servecast"),
        ("{}", "bad.cal is not a calibration"),
        (TABLE, "bad.cal is not a calibration"),
    ]:
        (tmp_path / "bad.cal").write_text(text)
        done = servecast("predict", *MODEL, "--calibration", "bad.cal")
        assert done.returncode == 2
        assert message in done.stderr


def test_only_a_calibration_is_replaced_and_only_if_asked(servecast, tmp_path, read):
    read(TABLE, "-o", "mine.cal")
    assert "add --overwrite" in servecast("calibrate", *MODEL, "results", "-o", "mine.cal").stderr
    read(TABLE, "-o", "mine.cal", "--overwrite")
    assert servecast("calibrate", *MODEL, "results", "-o", "results", "--overwrite").returncode == 2
    assert (tmp_path / "results").read_text() == TABLE
