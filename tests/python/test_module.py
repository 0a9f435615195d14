import datetime
import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
import yaml

import servecast

COMMAND = Path(servecast.__file__).parents[2] / "servecast"
DEPLOYMENT = {"model": "Qwen/Qwen3-32B", "hardware": "h200", "tp": 2}
ROWS = [
    {"timestamp": 0, "input_length": 1024, "output_length": 5, "hash_ids": [1, 2]},
    {"timestamp": 900, "input_length": 1024, "output_length": 7, "hash_ids": [1, 3]},
]
FIXED_TIMING = {
    "engine": {
        "model": "Qwen/Qwen3-32B",
        "hardware": "h200_sxm",
        "workers": {"aggregated": {"timing": {"type": "fixed", "prefill_ms": 40, "decode_ms": 10}}},
    },
    "traffic": {
        "source": {"type": "synthetic", "input_tokens": 300, "output_tokens": 3},
        "load": {"type": "concurrency", "concurrency": 1},
        "stop": {"requests": 2},
    },
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_a_dict_is_a_configuration():
    run = servecast.predict(FIXED_TIMING)
    assert run.summary["mean_ttft_ms"] == 40
    assert [row["terminal_time_ms"] for row in run.requests] == [60, 120]


def test_a_path_is_a_configuration_and_nothing_is_written(tmp_path, capfd):
    path = tmp_path / "run.yaml"
    path.write_text(json.dumps(FIXED_TIMING))
    assert servecast.predict(path).summary["completed_requests"] == 2
    assert list(tmp_path.iterdir()) == [path]
    assert capfd.readouterr() == ("", "")


def test_flags_override_the_configuration_and_set_overrides_flags():
    run = servecast.predict(FIXED_TIMING, osl=4, requests=5, set={"traffic.stop.requests": 7})
    assert run.summary["total_output_tokens"] == 28


def test_rows_give_the_result_of_their_file(tmp_path):
    path = tmp_path / "trace.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    from_rows = servecast.predict(**DEPLOYMENT, trace=iter(ROWS))
    assert from_rows.requests == servecast.predict(**DEPLOYMENT, trace=path).requests
    assert from_rows.requests[1]["reused_input_tokens"] == 512


def test_several_paths_are_merged(tmp_path):
    for name, row in zip("ab", ROWS, strict=True):
        (tmp_path / name).write_text(json.dumps(row))
    assert servecast.predict(**DEPLOYMENT, trace=["a", "b"]).summary["total_output_tokens"] == 12


def test_a_cell_that_pandas_marks_missing_is_absent():
    rows = [{**ROWS[0], "hash_ids": float("nan")}, ROWS[1]]
    assert servecast.predict(**DEPLOYMENT, trace=rows).summary["completed_requests"] == 2


def test_a_session_name_survives_whatever_it_holds():
    name = 'a"\u2028b 😀'
    run = servecast.predict(**DEPLOYMENT, trace=[{**ROWS[0], "session_id": name}])
    assert [row["session_id"] for row in run.requests] == [name]


def test_telemetry_and_kv_events_are_the_commands_records(tmp_path):
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    run = servecast.predict(**DEPLOYMENT, trace="t.jsonl", telemetry_sample_interval_ms=250)
    (tmp_path / "run.yaml").write_text(json.dumps(run.configuration))
    flags = ["--capture-telemetry", "--telemetry-sample-interval-ms=250", "--capture-kv-events"]
    subprocess.run([COMMAND, "predict", "-c", "run.yaml", "--output-dir=out", *flags], check=True)
    (tmp_path / "t.jsonl").unlink()

    def rows(name):
        return [json.loads(line) for line in (tmp_path / "out" / name).read_text().splitlines()]

    expected = json.loads((tmp_path / "out" / "prediction.json").read_text())["telemetry"]
    for stream in ("requests", "samples", "lifecycle"):
        expected[stream] = rows(f"telemetry-{stream}.jsonl")
    assert run.telemetry == expected
    assert len(run.telemetry["samples"]) > 4
    assert run.kv_events == rows("kv-events.jsonl") != []


def test_explain_names_causes_and_remedies():
    overloaded = {**DEPLOYMENT, "isl": 8000, "osl": 20, "rate": 20, "requests": 30}
    assert servecast.predict(**overloaded).explanation is None
    run = servecast.predict(**overloaded, explain=True)
    assert run.explanation["causes"]
    remedy = run.explanation["remedies"][0]
    settings = {k: yaml.safe_load(v) for k, v in (text.split("=", 1) for text in remedy["set"])}
    better = servecast.predict(**overloaded, set=settings)
    assert better.summary["p99_ttft_ms"] < run.summary["p99_ttft_ms"]


def test_a_servers_command_and_repeated_flags():
    limits = ["p99_ttft<1ms", "p99_tpot<1s"]
    run = servecast.predict(
        server_command="vllm serve Qwen/Qwen3-32B -tp 2", hardware="h200", requests=2, slo=limits
    )
    assert run.configuration["engine"]["workers"]["aggregated"]["parallelism"]["tensor"] == 2
    assert [limit["holds"] for limit in run.summary["slo"]] == [False, True]


def test_a_command_in_words_is_refused_with_the_remedy():
    with pytest.raises(servecast.Error, match=r"shlex\.join"):
        servecast.predict(server_command=["vllm", "serve", "Qwen/Qwen3-32B"], hardware="h200")


@pytest.mark.parametrize(
    ("cell", "cause"), [(datetime.timedelta(0), "give durations as"), (1j, "cannot use a complex")]
)
def test_a_cell_that_cannot_be_used_names_its_column(cell, cause):
    with pytest.raises(servecast.Error, match=f"column timestamp: {cause}"):
        servecast.predict(**DEPLOYMENT, trace=[ROWS[0] | {"timestamp": cell}])


def test_a_memory_limit_does_not_blame_the_run_for_the_callers_data():
    own_data = b"x" * 120_000_000
    limit = {"execution.resources.memory_limit_gb": len(own_data) / 1e9}
    with pytest.raises(servecast.Error, match="before this simulation began"):
        servecast.predict(**DEPLOYMENT, rate=4, requests=1_000_000, set=limit)


def test_a_flag_without_a_value_takes_a_bool():
    rows = [*ROWS, {"timestamp": 950, "input_length": None, "output_length": 1}]
    run = servecast.predict(**DEPLOYMENT, trace=rows, skip_bad_rows=True)
    assert run.summary["num_requests"] == 2
    with pytest.raises(servecast.Error, match="<rows>:3"):
        servecast.predict(**DEPLOYMENT, trace=rows, skip_bad_rows=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hardware": "h2000"}, "h200"),
        ({"replicas": 0}, "replicas"),
        ({"replicsa": 2}, "replicsa; did you mean replicas"),
        ({"trace": "missing.jsonl"}, "missing.jsonl"),
        ({"trace": []}, "<rows>"),
        ({"trace": 3}, "trace takes"),
        ({"tp": object()}, "cannot use"),
        ({"tp": [1, 2]}, "tensor"),
        ({"config": 3}, "a path or a dict"),
        ({"telemetry_sample_interval_ms": float("nan")}, "must be above 0"),
        ({"set": ["a=1"]}, "set takes a dict"),
        ({"isl": 500, "context_length": 100}, "No request completed"),
    ],
)
def test_a_failure_raises_one_type_with_its_cause(arguments, message):
    with pytest.raises(servecast.Error, match=message):
        servecast.predict(**{**DEPLOYMENT, **arguments})


def test_a_run_shows_as_a_table_with_the_users_text_escaped():
    # With timing, capacity and context all given, the model is only a name.
    capacity = {"engine.workers.aggregated.kv_cache.capacity": {"type": "fixed", "blocks": 100}}
    run = servecast.predict(FIXED_TIMING, model="<b>mine", context_length=4096, set=capacity)
    assert repr(run).startswith("Serves")
    assert "<b>mine" in repr(run)
    assert run._repr_html_().startswith("<table>")
    assert "&lt;b&gt;mine" in run._repr_html_()


def test_another_thread_runs_meanwhile_and_can_interrupt():
    # The timer can fire during the call only if the GIL is released.
    main = threading.get_ident()
    timer = threading.Timer(0.1, signal.pthread_kill, (main, signal.SIGUSR1))
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    started = time.process_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            servecast.predict(**DEPLOYMENT, concurrency=64, requests=20_000_000)
    finally:
        timer.join()
        signal.signal(signal.SIGUSR1, previous)
    assert time.process_time() - started < 2
