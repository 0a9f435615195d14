"""Files and names as people really write them give the clean result, or an error that helps."""

import gzip
import json

import pytest

DEPLOYMENT = ("--model", "Qwen/Qwen3-8B", "--hardware", "h200_sxm")
ROWS = [
    {"timestamp": 0, "input_length": 900, "output_length": 40, "hash_ids": [1, 2]},
    {"timestamp": 150, "input_length": 1100, "output_length": 25, "hash_ids": [1, 2, 3]},
    {"timestamp": 150, "input_length": 300, "output_length": 60, "hash_ids": [4]},
    {"timestamp": 900, "input_length": 700, "output_length": 10, "hash_ids": [1, 5]},
]
CONFIG = """\
engine:
  model: Qwen/Qwen3-8B
  hardware: h200_sxm
  backend: vllm
  workers:
    aggregated: {}
traffic:
  source: {type: synthetic, input_tokens: 1000, output_tokens: 64}
  load: {type: concurrency, concurrency: 4}
  stop: {requests: 8}
"""


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def changed(**changes):
    return lines({**row, **{key: to(row[key]) for key, to in changes.items()}} for row in ROWS)


def summary(run):
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def metrics(run):
    """What a run predicts, without what depends on the wall clock or on how it was asked."""
    varying = ("wall_time_ms", "processed_", "warnings", "trace")
    return {key: value for key, value in summary(run).items() if not key.startswith(varying)}


@pytest.fixture
def replay(servecast, tmp_path):
    def run(content, *flags):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "trace.jsonl").write_bytes(data)
        return servecast("predict", *DEPLOYMENT, "--trace=trace.jsonl", "--format=json", *flags)

    return run


@pytest.fixture
def predict(servecast, tmp_path):
    def run(content, *flags):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "run.yaml").write_bytes(data)
        return servecast("predict", "-c", "run.yaml", "--overwrite", "--format=json", *flags)

    return run


SAVED_TRACES = {
    "crlf": lines(ROWS).replace("\n", "\r\n"),
    "blank lines": lines(ROWS).replace("\n", "\n\n"),
    "no last newline": lines(ROWS).rstrip(),
    "epoch ms": changed(timestamp=lambda ms: 1_760_000_000_000 + ms),
    "unsorted": lines([ROWS[3], ROWS[1], ROWS[0], ROWS[2]]),
    "byte order mark": lines(ROWS).encode("utf-8-sig"),
    "gzip": gzip.compress(lines(ROWS).encode()),
    "json array": json.dumps(ROWS, indent=2),
    "comments": "# exported on Monday\n" + lines(ROWS),
    "other names": lines(ROWS)
    .replace("timestamp", "Timestamp")
    .replace("input_length", "prompt_tokens"),
    "iso dates": changed(timestamp=lambda ms: f"2026-03-01T12:00:00.{ms:03}Z"),
    "lengths as decimals and text": changed(input_length=float, output_length=str),
    "negative hashes": changed(hash_ids=lambda ids: [-one for one in ids]),
    "text hashes": changed(hash_ids=lambda ids: [f"block-{one}" for one in ids]),
    "numeric session ids": lines({**row, "session_id": n} for n, row in enumerate(ROWS)),
}


@pytest.mark.parametrize("name", SAVED_TRACES)
def test_a_trace_as_saved_gives_the_clean_result(replay, name):
    clean = metrics(replay(lines(ROWS)))
    assert clean["completed_requests"] == len(ROWS)
    assert clean["prefix_cache_reused_ratio"] > 0
    assert metrics(replay(SAVED_TRACES[name])) == clean


def test_the_answer_says_how_a_trace_was_read(servecast, tmp_path):
    (tmp_path / "trace.jsonl").write_text(SAVED_TRACES["other names"])
    answer = " ".join(servecast("predict", *DEPLOYMENT, "--trace", "trace.jsonl").stdout.split())
    assert "4 requests over" in answer
    assert "prompt_tokens as input_length" in answer


def test_the_summary_says_how_a_trace_was_read(replay):
    assert summary(replay(SAVED_TRACES["other names"]))["trace"] == {
        "formats": ["mooncake"],
        "columns": {"Timestamp": "timestamp", "prompt_tokens": "input_length"},
        "time_unit": "ms",
        "requests": 4,
        "skipped_rows": 0,
        "span_ms": 900,
        "requests_per_second": pytest.approx(4 / 0.9),
    }


def test_a_folder_gives_its_rotated_logs_and_names_what_it_leaves(servecast, tmp_path):
    (tmp_path / "logs").mkdir()
    names = ["a.ndjson", "a.jsonl.1", "a.jsonl-20260301.gz", "a.jsonl.bak"]
    for name, row in zip(names, ROWS, strict=True):
        (tmp_path / "logs" / name).write_text(lines([row]))
    run = servecast("profile", "logs", "--format=json")
    assert summary(run)["requests"] == 3
    assert "a.jsonl.bak was not read" in run.stderr


def test_keys_that_do_nothing_for_a_trace_are_pointed_out(servecast, replay):
    cache = "--set=engine.workers.aggregated.kv_cache={prefix_caching: false, eviction_policy: lfu}"
    assert "eviction_policy has no effect" in replay(lines(ROWS), cache).stderr
    basis = "--set=traffic.source.nested_timestamp_basis=relative"
    assert "only to a weka trace" in servecast("profile", "trace.jsonl", basis).stderr


def test_several_traces_are_merged_by_time(replay, tmp_path):
    clean = metrics(replay(lines(ROWS)))
    (tmp_path / "other.jsonl").write_text(lines(ROWS[1:3]))
    assert metrics(replay(lines([ROWS[0], ROWS[3]]), "--trace", "other.jsonl")) == clean


def test_a_trace_without_lengths_is_refused_with_its_columns(replay):
    run = replay(lines([{"timestamp": 0, "words": 20, "user": "ann"}]))
    assert run.returncode == 1
    assert all(word in run.stderr for word in ("trace.jsonl", "words", "user"))


def test_a_trace_without_times_is_refused_with_its_columns(replay):
    run = replay(lines({key: row[key] for key in row if key != "timestamp"} for row in ROWS))
    assert run.returncode == 1
    assert all(word in run.stderr for word in ("input_length", "--concurrency"))


def test_a_trace_without_hashes_runs_and_says_that_reuse_is_unknown(replay):
    run = replay(lines({key: row[key] for key in row if key != "hash_ids"} for row in ROWS))
    assert summary(run)["prefix_cache_reused_ratio"] == 0
    assert "reuse" in run.stderr


def test_nanoseconds_are_noticed_and_the_flag_mends_them(replay):
    clean = metrics(replay(lines(ROWS)))
    in_ns = changed(timestamp=lambda ms: ms * 1_000_000)
    assert "--time-unit" in replay(in_ns).stderr
    assert metrics(replay(in_ns, "--time-unit", "ns")) == clean


@pytest.mark.parametrize(
    "last_line", ['{"timestamp": 950, "input_len', lines([{**ROWS[3], "output_length": None}])]
)
def test_a_bad_row_is_named_or_skipped_on_request(replay, last_line):
    run = replay(lines(ROWS) + last_line)
    assert run.returncode == 1
    assert "trace.jsonl:5" in run.stderr
    assert "--skip-bad-rows" in run.stderr
    skipping = replay(lines(ROWS) + last_line, "--skip-bad-rows")
    assert summary(skipping)["num_requests"] == len(ROWS)
    assert "skipped" in skipping.stderr.lower()


def test_prompts_over_the_context_are_counted_with_the_length_needed(replay):
    result = summary(replay(lines(ROWS), "--context-length", "1000"))
    assert (result["rejected_requests"], result["completed_requests"]) == (1, 3)
    assert "1125" in result["warnings"][0].replace(",", "")


def test_text_that_is_not_utf8_is_refused_with_the_remedy(replay, predict):
    trace, config = replay(lines(ROWS).encode("utf-16")), predict(CONFIG.encode("utf-16"))
    assert (trace.returncode, config.returncode) == (1, 2)
    assert "UTF-8" in trace.stderr
    assert "UTF-8" in config.stderr


@pytest.mark.parametrize(
    ("clean", "written"),
    [
        ("input_tokens: 1000", "input_tokens: 1e3"),
        ("output_tokens: 64", 'output_tokens: "64"'),
        ("vllm", "vLLM"),
        ("  workers:\n    aggregated: {}\n", ""),
        ("\n", "\r\n"),
        ("engine:", "\ufeffengine:"),
    ],
)
def test_a_configuration_as_written_gives_the_clean_result(predict, clean, written):
    assert metrics(predict(CONFIG.replace(clean, written))) == metrics(predict(CONFIG))


@pytest.mark.parametrize("written", ["output_tokens: 0100", "output_tokens: 5, output_tokens: 64"])
def test_a_yaml_trap_has_aisimulates_value_and_a_warning(predict, written):
    run = predict(CONFIG.replace("output_tokens: 64", written))
    assert summary(run)["total_output_tokens"] == 8 * 64
    assert "warning: run.yaml:8" in run.stderr


@pytest.mark.parametrize(
    ("clean", "written", "line", "suggestion"),
    [
        ("traffic:", "trafic:", 7, "traffic"),
        ("input_tokens", "input_token", 8, "input_tokens"),
        ("aggregated: {}", "aggregated: {parallelism: {tp: 2}}", 6, "tensor"),
    ],
)
def test_a_wrong_key_is_refused_with_the_right_one(predict, clean, written, line, suggestion):
    run = predict(CONFIG.replace(clean, written))
    assert run.returncode == 2
    assert f"run.yaml:{line}" in run.stderr
    assert suggestion in run.stderr


@pytest.mark.parametrize(
    ("clean", "written"), [("h200_sxm", "H200"), ("Qwen/Qwen3-8B", "qwen/qwen3-8b")]
)
def test_a_loose_name_is_resolved_and_said(predict, clean, written):
    run = predict(CONFIG.replace(clean, written))
    assert metrics(run) == metrics(predict(CONFIG))
    assert clean in run.stderr


def test_an_unknown_name_lists_the_nearest(predict):
    run = predict(CONFIG.replace("h200_sxm", "h200_smx"))
    assert run.returncode == 1
    assert "run.yaml:3" in run.stderr
    assert "h200_sxm" in run.stderr


def test_a_trace_is_found_beside_its_configuration_and_under_home(servecast, tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "rows.jsonl").write_text(lines(ROWS))
    engine = CONFIG.partition("traffic:")[0]
    for path in ("rows.jsonl", "~/rows.jsonl"):
        source = f"source: {{type: trace, paths: ['{path}']}}"
        (folder / "run.yaml").write_text(
            f"{engine}traffic: {{{source}, load: {{type: trace_timestamps}}}}"
        )
        flags = ("-c", "project/run.yaml", "--overwrite", "--format=json")
        run = servecast("predict", *flags, env={"HOME": str(folder)})
        assert summary(run)["completed_requests"] == len(ROWS)


def test_a_model_too_big_gives_the_sizes_and_layouts_that_fit(servecast):
    run = servecast("predict", "--model=meta-llama/Meta-Llama-3.1-70B", "--hardware=h100", "--tp=1")
    assert run.returncode == 1
    assert all(word in run.stderr for word in ("GB", "TP 4"))


def test_a_split_that_cannot_exist_gives_those_that_can(servecast):
    run = servecast("predict", *DEPLOYMENT, "--tp", "3")
    assert run.returncode == 1
    assert all(word in run.stderr for word in ("TP 3", "heads", "TP 2; TP 4"))


@pytest.mark.parametrize(("rate", "overloaded"), [(2, False), (200, True)])
def test_load_beyond_capacity_is_called_overloaded(servecast, rate, overloaded):
    flags = ("predict", *DEPLOYMENT, "--isl=4000", "--osl=100", f"--rate={rate}")
    assert summary(servecast(*flags, "--format=json"))["overloaded"] is overloaded
    assert ("overloaded" in servecast(*flags).stdout.lower()) is overloaded


def test_the_trace_flag_leaves_the_format_to_the_new_file(predict, tmp_path):
    (tmp_path / "vidur.csv").write_text(
        "arrived_at,num_prefill_tokens,num_decode_tokens\n0,10,1\n30,10,1\n"
    )
    source = "source: {type: trace, format: mooncake, paths: [other.jsonl]}"
    config = f"{CONFIG.partition('traffic:')[0]}traffic: {{{source}}}"
    assert summary(predict(config, "--trace", "vidur.csv"))["duration_ms"] > 30_000


COLUMNS = {key: [row[key] for row in ROWS] for key in ROWS[0]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}), '"records"'),
        (json.dumps(COLUMNS), '"records"'),
        (json.dumps(dict(enumerate(ROWS))), '"records"'),
        (json.dumps({"columns": list(COLUMNS), "data": [[0, 9, 4, [1]]]}), '"records"'),
        (json.dumps({"count": 4, "data": ROWS}), 'inside "data"'),
        (json.dumps({"messages": [{"role": "user"}]}), "the columns found are: messages"),
        ("0,900,40\n150,1100,25\n", "no header"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 9\n", "git lfs pull"),
        ("\n<!DOCTYPE html>\n<html>\n", "a web page"),
    ],
)
def test_a_file_of_another_shape_is_named(replay, content, cause):
    run = replay(content)
    assert (run.returncode, cause in run.stderr) == (1, True), run.stderr


def test_times_may_lack_their_seconds(replay):
    def at(form):
        return metrics(replay(changed(timestamp=lambda ms: form.format(ms // 150))))

    assert at("2025-03-01 09:0{}") == at("2025-03-01T10:0{}+01:00") == at("2025-03-01 09:0{}:00")


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--hardware", "NVIDIA H100 80GB HBM3"], "Nearest: h100_pcie, h100_sxm."),
        (["--hardware", "NVIDIA A100-SXM4-80GB"], "Nearest: a100_sxm, a100_pcie."),
        (["--model", "https://example.com/Qwen/Qwen3-8B/tree/main"], "its name, Qwen/Qwen3-8B,"),
        (["--trace", "-"], "/dev/stdin"),
        (["-c", "-"], "/dev/stdin"),
        (["--gpu-price", "h200=3,5"], "must be the dollars"),
        (["--gpu-price", "2.5,h200=3.5"], "must be the dollars"),
        (["--gpu-price", "h100=2.5 h200=3.5"], "must be the dollars"),
        (["--gpu-price", "h100=cheap,h200=3.5"], "must be the dollars"),
    ],
)
def test_a_value_that_is_refused_comes_with_advice(servecast, flags, advice):
    run = servecast("predict", *DEPLOYMENT, *flags)
    assert (run.returncode != 0, advice in run.stderr) == (True, True), run.stderr


def test_prices_may_stand_between_commas(replay):
    def priced(prices):
        return metrics(replay(lines(ROWS), "--gpu-price", prices))

    assert priced("h100=2.5,h200=3.5") == priced("h200=$3.5, h100=2.5") == priced(3.5)
    assert priced(2.5) != priced(3.5)
