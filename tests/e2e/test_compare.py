"""`servecast compare`. With the fixed timing here, a lone request's TTFT is its `prefill_ms`."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

FIRST_RELEASE = Path(__file__).parent / "saved_by_first_release"
MODEL = ["--model", "Qwen/Qwen3-8B", "--hardware", "h100"]
WORKER = "engine.workers.aggregated"
TRAFFIC = {
    "source": {"input_tokens": 300, "output_tokens": 3},
    "load": {"concurrency": 1},
    "stop": {"requests": 4},
}


@pytest.fixture
def config(tmp_path):
    def write(name, prefill_ms=40, traffic=TRAFFIC):
        timing = {"type": "fixed", "prefill_ms": prefill_ms, "decode_ms": 10}
        engine = {
            "model": MODEL[1],
            "hardware": "h100",
            "workers": {"aggregated": {"timing": timing}},
        }
        (tmp_path / name).write_text(json.dumps({"engine": engine, "traffic": traffic}))
        return name

    return write


def compared(servecast, *args):
    done = servecast("compare", *args, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def column(comparison, metric, part="metrics"):
    return [variant[part].get(metric) for variant in comparison["variants"]]


def test_two_configurations_side_by_side(servecast, config, tmp_path):
    files = [config("a.yaml"), config("b.yaml", 30)]
    done = servecast("compare", *files)
    lines = done.stdout.splitlines()
    assert lines[0].startswith("Against a.yaml, b.yaml has 25% lower mean TTFT")
    assert ["mean", "TTFT", "40.0", "ms", "30.0", "ms", "-25.0%"] in [x.split() for x in lines]
    assert "timing.prefill_ms: 40.0 | 30.0" in done.stdout
    assert any(line.split()[:1] == ["Timing"] for line in lines)
    assert max(map(len, lines)) <= 100
    assert sorted(path.name for path in tmp_path.iterdir()) == files


def test_each_variant_has_the_figures_of_predict_on_any_number_of_threads(servecast):
    flags = [*MODEL, "--rate", 20, "--requests", 30, "--gpu-price", 2]
    vary = ["--vary", "tp=1,2", "--vary", "backend=vllm,sglang"]
    comparison = compared(servecast, *flags, *vary, "--threads", 1)
    assert comparison == compared(servecast, *flags, *vary, "--threads", 3)
    assert column(comparison, "dollars_per_hour") == pytest.approx([2, 2, 4, 4])
    last = comparison["variants"][3]
    assert last["name"] == "tp=2 backend=sglang"
    done = servecast("predict", *flags, "--tp", 2, "--backend", "sglang", "--format", "json")
    summary = json.loads(done.stdout)
    for metric in ("p99_ttft_ms", "output_throughput_tok_s", "dollars_per_million_output_tokens"):
        assert last["metrics"][metric] == summary[metric]


def test_all_run_on_the_first_traffic(servecast, config):
    other = {**TRAFFIC, "stop": {"requests": 9}}
    comparison = compared(servecast, config("a.yaml"), config("b.yaml", traffic=other))
    assert column(comparison, "completed_requests") == [4, 4]
    assert comparison["warnings"] == ["b.yaml has other traffic, and ran on that of a.yaml."]


def test_a_change_within_seed_noise_is_marked_and_a_steady_one_is_not(servecast, config):
    flags = ["-c", config("a.yaml"), "--rate", 15, "--requests", 60]
    comparison = compared(servecast, *flags, "--vary", f"{WORKER}.timing.prefill_ms=40,39")
    assert column(comparison, "mean_ttft_ms", "within_noise") == [None, False]
    assert len(set(column(comparison, "mean_ttft_ms", "other_seeds")[0])) == 4
    done = servecast("compare", *flags, "--vary", "traffic.load.seed=1,2")
    assert "within seed noise" in done.stdout


def test_a_limit_is_met_only_if_every_seed_meets_it(servecast, config):
    flags = ["-c", config("a.yaml"), "--rate", 15, "--requests", 60, "--vary", "replicas=1,8"]
    first = compared(servecast, *flags)["variants"][0]
    own, others = first["metrics"]["p99_ttft_ms"], first["other_seeds"]["p99_ttft_ms"]
    missing = sum(ms > own + 1 for ms in others)
    comparison = compared(servecast, *flags, "--slo", f"p99_ttft<{own + 1:.3f}ms")
    assert [variant["slo_met"] for variant in comparison["variants"]] == [False, True]
    assert f"with {missing} of 5 seeds" in comparison["variants"][0]["slo_misses"][0]


def test_gains_are_only_of_rising_amounts_and_overload_is_named(servecast, config):
    flags = ["-c", config("a.yaml"), "--requests", 100]
    assert compared(servecast, *flags, "--vary", "replicas=1,4,2")["gains_stop"] is None
    slots = f"{WORKER}.scheduler.max_sequences=1"
    comparison = compared(servecast, *flags, "--set", slots, "--vary", "rate=1,4,40")
    assert comparison["gains_stop"] is None
    assert comparison["verdict"].endswith("rate=40 is overloaded.")


def test_a_key_of_one_policy_goes_to_that_policy_alone(servecast, config):
    flags = ["-c", config("a.yaml"), "--set", "router.prefill_load_scale=16"]
    plain, tuned = compared(servecast, *flags, "--vary", "router=round_robin,kv_router")["variants"]
    assert tuned["configuration"]["router"]["prefill_load_scale"] == 16
    assert "without router.prefill_load_scale" in " ".join(plain["warnings"])
    done = servecast("compare", *flags, "--vary", "router=round_robin,random")
    assert (done.returncode, "would have no effect" in done.stderr) == (2, True)


def test_two_modes_show_their_layouts_and_that_their_slas_differ(servecast):
    examples = Path(__file__).parents[2] / "examples"
    files = [examples / "chat.yaml", examples / "prefill-decode.yaml"]
    text = " ".join(servecast("compare", *files, "--requests", 4).stdout.split())
    assert "B: 2 prefill workers at TP 2 and 1 decode worker at TP 4" in text
    assert "goodputs do not compare" in text


def test_a_host_cache_pays_until_it_holds_every_prefix(servecast, tmp_path):
    # Ten prompts of 8,192 tokens, twice over. They take 12 GB, and the GPU holds two.
    rows = [
        {"timestamp": 2000 * i, "input_length": 8192, "output_length": 2}
        | {"hash_ids": [100 * (i % 10) + k for k in range(16)]}
        for i in range(20)
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    capacity = f"{WORKER}.kv_cache.capacity={{type: fixed, blocks: 1100}}"
    flags = [*MODEL, "--trace", "t.jsonl", "--set", capacity, "--vary", "host-cache=0,32GiB,1TiB"]
    comparison = compared(servecast, *flags)
    from_host = column(comparison, "first_admission_host_reused_ratio")
    assert from_host == pytest.approx([0, 0.5, 0.5], abs=0.01)
    assert comparison["reuse_ceiling"] == pytest.approx(0.5, abs=0.01)
    assert comparison["gains_stop"] == 1
    assert "Gains stop at host-cache=32GiB" in comparison["verdict"]


def test_limits_say_who_meets_them(servecast, config):
    comparison = compared(
        servecast, config("a.yaml"), config("b.yaml", 30), "--slo", "p99_ttft<35ms"
    )
    assert [variant["slo_met"] for variant in comparison["variants"]] == [False, True]
    assert comparison["variants"][0]["slo_misses"] == ["p99_ttft<35ms (40.0 ms)"]
    assert comparison["verdict"].endswith("Only b.yaml meets its limits.")


def test_a_variant_that_fails_keeps_its_row(servecast):
    comparison = compared(servecast, *MODEL, "--requests", 4, "--vary", "tp=3,1,0,2")
    statuses = [variant["status"] for variant in comparison["variants"]]
    assert statuses == ["failed", "simulated", "failed", "simulated"]
    assert comparison["baseline"] == 1


def test_saved_runs_are_read_and_not_repeated(servecast, config, tmp_path):
    servecast("predict", "-c", config("a.yaml"), "--output-dir", "a", "--capture-per-request")
    saved = tmp_path / "a" / "prediction.json"
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"mean_ttft_ms": 60}))
    comparison = compared(servecast, "a", config("b.yaml", 30))
    assert [variant["status"] for variant in comparison["variants"]] == ["saved", "simulated"]
    assert column(comparison, "mean_ttft_ms", "changes") == [None, -0.5]


def test_a_run_of_the_first_release_opens(servecast):
    saved = json.loads((FIRST_RELEASE / "prediction.json").read_text())
    assert "format_version" not in saved
    comparison = compared(servecast, FIRST_RELEASE, FIRST_RELEASE / "resolved.yaml")
    assert comparison["differences"] == {}
    assert comparison["variants"][0]["metrics"]["mean_ttft_ms"] == saved["mean_ttft_ms"]
    assert column(comparison, "completed_requests") == [saved["completed_requests"]] * 2
    assert servecast("deploy", FIRST_RELEASE).returncode == 0


def test_saved_runs_of_different_traffic_are_refused(servecast, config):
    for name, requests in (("a", 4), ("b", 5)):
        servecast("predict", "-c", config("c.yaml"), "--requests", requests, "--output-dir", name)
    done = servecast("compare", "a", "b")
    assert done.returncode == 2
    assert "traffic.stop.requests is 4 in a and 5 in b" in done.stderr


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("prediction.json", None, "is not a saved run"),
        ("resolved.yaml", None, "has no resolved.yaml"),
        ("resolved.yaml", "engine: [", "resolved.yaml:"),
        ("prediction.json", "", "is damaged"),
        ("prediction.json", '{"num_requests": 4, "comp', "is damaged"),
        ("prediction.json", '{"accuracy": 0.9}', "or not servecast's"),
        ("prediction.json", '{"format_version": 99}', "upgrade servecast"),
        pytest.param("prediction.json", "[" * 50_000 + "]" * 50_000, "is damaged", id="deep"),
    ],
)
def test_a_damaged_or_foreign_folder_gets_a_message(servecast, tmp_path, name, content, message):
    shutil.copytree(FIRST_RELEASE, tmp_path / "run")
    (tmp_path / "run" / name).unlink()
    if content is not None:
        (tmp_path / "run" / name).write_text(content)
    done = servecast("compare", FIRST_RELEASE, "run")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "name two or more"),
        (["--vary", "tp=1"], "only one value"),
        (["--vary", "tpp=1,2"], "did you mean pp or tp"),
        (["--vary", "tp=1,2", "--set", f"{WORKER}.parallelism.tensor=4"], "would have no effect"),
        (["--vary", "tp"], "such as tp=1,2,4"),
        (["--vary", "tp="], "give values"),
        (["--vary", "tp=1,2", "--vary", "tp=4,8"], "given twice"),
        (["--vary", "replcas=1,2"], "replcas"),
        ([f"--vary={key}={','.join(map(str, range(1, 41)))}" for key in ("isl", "osl")], "1000"),
        (["missing.yaml", "other.yaml"], "missing.yaml"),
    ],
)
def test_bad_arguments_are_refused(servecast, args, message):
    done = servecast("compare", *MODEL, *args)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_the_files_hold_what_is_printed_and_names_stay_text(servecast, config, tmp_path):
    files = [config('=cmd|"a",b'), config("line\nbreak\x1b[31m", 30)]
    done = servecast("compare", *files, "--output-dir", "out")
    assert "\x1b" not in done.stdout
    saved = json.loads((tmp_path / "out" / "comparison.json").read_text())
    assert saved == compared(servecast, *files)
    assert saved["format_version"] == 1
    text = (tmp_path / "out" / "comparison.csv").read_text()
    assert text == servecast("compare", *files, "--format", "csv").stdout
    first, second = csv.DictReader(io.StringIO(text))
    assert (first["variant"], second["variant"]) == ("'" + files[0], files[1])
    assert (second[f"{WORKER}.timing.prefill_ms"], second["mean_ttft_ms_change"]) == (
        "30.0",
        "-0.25",
    )


def test_a_compared_run_is_never_overwritten(servecast, config, tmp_path):
    servecast("predict", "-c", config("a.yaml"), "--output-dir", "a")
    done = servecast("compare", "a", "a.yaml", "--output-dir", "./a/", "--overwrite")
    assert done.returncode == 2
    assert (tmp_path / "a" / "prediction.json").exists()
    done = servecast("compare", "a/resolved.yaml", "a.yaml", "--output-dir", "a", "--overwrite")
    assert done.returncode == 2
    assert (tmp_path / "a" / "resolved.yaml").exists()
